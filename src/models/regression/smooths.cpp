#include "models/regression/smooths.h"

#include "mcmc/slice.h"

namespace gpubayes::regression {
namespace {

arma::mat solve_lower(const arma::mat& lower, const arma::mat& right) {
  if (lower.is_empty()) return right;
  return arma::solve(arma::trimatl(lower), right, arma::solve_opts::fast);
}

arma::vec solve_upper(const arma::mat& lower, const arma::vec& right) {
  if (lower.is_empty()) return right;
  return arma::solve(arma::trimatu(lower.t()), right, arma::solve_opts::fast);
}

}  // namespace

SmoothMoves::SmoothMoves(State& state, Likelihood& likelihood, const Curvature& curvature,
                         int threads)
    : state_(&state), likelihood_(&likelihood), curvature_(&curvature), threads_(threads) {}

void SmoothMoves::move(Adaptation adaptation) {
  State& state = *state_;
  const Model& model = *state.model;
  const arma::mat gram =
      curvature_->wide() ? times(curvature_->factor.t(), curvature_->factor) : curvature_->gram;
  const auto log_likelihood = [&](const arma::mat& beta) -> arma::rowvec {
    return likelihood_->scaled_log_lik(beta, state.all_log_aux);
  };
  arma::mat scores =
      likelihood_
          ->totals_at(state.beta, state.all_log_aux, RowKernel::kWorking | RowKernel::kWithGradient)
          .tail_rows(model.columns);
  arma::rowvec log_lik = log_likelihood(state.beta);
  for (int smooth = 0; smooth < static_cast<int>(model.smooths.size()); ++smooth) {
    std::array<Proposal, kChains> proposals;
    arma::mat beta = state.beta;
    each_chain(std::pow(model.columns, 3), threads_, [&](int chain) {
      proposals[chain] = propose(smooth, chain, gram, scores.col(chain));
      beta.col(chain) += proposals[chain].change;
    });
    const arma::rowvec next = log_likelihood(beta);
    for (int chain = 0; chain < kChains; ++chain) {
      const Proposal& proposal = proposals[chain];
      const double gain = next[chain] - log_lik[chain];
      const double accept_prob = adaptation.accept_prob(gain + proposal.log_correction, gain);
      if (!accept_reject(accept_prob, state.streams[chain])) continue;
      state.beta.col(chain) = beta.col(chain);
      state.set_smooth(smooth, chain, proposal.log_sd);
      scores.col(chain) += proposal.score_change;
      log_lik[chain] = next[chain];
    }
  }
}

// With the other coefficients integrated out, a change c in the smooth's own coefficients d has the
// approximate log likelihood r'c - c'Sc / 2. With the prior precision t, their precision is
// S + tI = LL', and the mean of c is (LL')^-1 (r - t d).
SmoothMoves::Proposal SmoothMoves::propose(int smooth, int chain, const arma::mat& gram,
                                           const arma::vec& scores) const {
  // A log SD's posterior is seldom much wider than this.
  constexpr double kSliceWidth = 2;
  State& state = *state_;
  const Smooth& own = state.model->smooths[smooth];
  const double scale = state.globals.scale(state.log_aux[chain]);
  const arma::uvec inside = arma::regspace<arma::uvec>(own.first, own.first + own.columns - 1);
  arma::uvec outside = arma::regspace<arma::uvec>(0, state.model->columns - 1);
  outside.shed_rows(inside);
  const arma::vec precision = state.precision.col(chain);
  const arma::vec deviation = state.beta.col(chain) - state.location, d = deviation(inside);
  const arma::vec gradient = scale * scores - precision % deviation;

  const arma::mat others =
      jittered_cholesky(scale * gram(outside, outside) + arma::diagmat(precision(outside)));
  const arma::mat cross = solve_lower(others, scale * gram(outside, inside));
  const arma::mat schur = scale * gram(inside, inside) - times(cross.t(), cross);
  const arma::vec r = scale * scores(inside) - cross.t() * solve_lower(others, gradient(outside));
  const auto factorise = [&](double log_sd) {
    return jittered_cholesky(schur + std::exp(-2 * log_sd) * arma::eye(arma::size(schur)));
  };
  // In this form no two large terms cancel, however small the SD is.
  const arma::mat sides = arma::join_rows(r, d, 2 * r + schur * d);
  const auto marginal = [&](double log_sd) {
    const arma::mat lower = factorise(log_sd), solved = solve_lower(lower, sides);
    const double squares = arma::dot(solved.col(0), solved.col(0)) -
                           std::exp(-2 * log_sd) * arma::dot(solved.col(1), solved.col(2));
    return own.sd_prior.positive_log_density(log_sd) + squares / 2 - log_determinant(lower) -
           own.columns * log_sd;
  };
  const double start = state.log_local(own.first, chain);
  Proposal result{slice_sample(start, marginal, kSliceWidth, state.streams[chain]), {}, {}, 0};

  const auto whitened_mean = [&](const arma::mat& lower, double log_sd) -> arma::vec {
    return solve_lower(lower, r - std::exp(-2 * log_sd) * d);
  };
  const arma::mat after = factorise(result.log_sd);
  const arma::vec change = solve_upper(
      after, whitened_mean(after, result.log_sd) - whitened_mean(factorise(start), start));
  result.change.set_size(state.model->columns);
  result.change(inside) = change;
  result.change(outside) = -solve_upper(others, cross * change);
  result.score_change = -gram * result.change;
  result.log_correction = -scale * arma::dot(result.change, scores + result.score_change / 2);
  // The proposal took each of the other priors to be normal, which a marginal t is not.
  for (const arma::uword j : outside) {
    const double from = state.beta(j, chain), step = result.change[j];
    const auto log_prior = [&](double value) {
      return state.globals.coefficient_terms(static_cast<int>(j), chain, value).first;
    };
    result.log_correction +=
        log_prior(from + step) - log_prior(from) + precision[j] * step * (deviation[j] + step / 2);
  }
  return result;
}

}  // namespace gpubayes::regression
