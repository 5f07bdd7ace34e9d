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

void SmoothMoves::move(const SmoothSpace& space, Adaptation adaptation) {
  constexpr unsigned kWorkingGradient = RowKernel::kWorking | RowKernel::kWithGradient;
  State& state = *state_;
  const Model& model = *state.model;
  arma::mat scores =
      space.project(likelihood_->totals_at(state.beta, state.all_log_aux, kWorkingGradient)
                        .tail_rows(model.columns));
  arma::rowvec log_lik = likelihood_->scaled_log_lik(state.beta, state.all_log_aux);
  for (int smooth = 0; smooth < static_cast<int>(model.smooths.size()); ++smooth) {
    std::array<Proposal, kChains> proposals;
    arma::mat beta = state.beta;
    each_chain(std::pow(space.basis.n_elem, 3), threads_, [&](int chain) {
      proposals[chain] = propose(space, smooth, chain, scores.col(chain));
      beta.col(chain) += proposals[chain].change;
    });
    const arma::rowvec next = likelihood_->scaled_log_lik(beta, state.all_log_aux);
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

// With the other smooths' coefficients integrated out, a change c in the smooth's own coefficients
// d has the approximate log likelihood r'c - c'Sc / 2. With the prior precision t, their precision
// is S + tI = LL', and the mean of c is (LL')^-1 (r - t d).
SmoothMoves::Proposal SmoothMoves::propose(const SmoothSpace& space, int smooth, int chain,
                                           const arma::vec& scores) const {
  // A log SD's posterior is seldom much wider than this.
  constexpr double kSliceWidth = 2;
  State& state = *state_;
  const Smooth& own = state.model->smooths[smooth];
  const double scale = state.globals.scale(state.log_aux[chain]);
  const arma::uvec is_own = space.basis >= own.first && space.basis < own.first + own.columns;
  const arma::uvec inside = arma::find(is_own), outside = arma::find(is_own == 0);
  arma::vec precision = state.precision.col(chain);
  precision(space.basis(inside)).zeros();
  const arma::vec deviation = state.beta.col(chain) - state.location;
  const arma::vec d = deviation(space.basis(inside));
  const arma::vec gradient = scale * scores - space.project(precision % deviation);
  const arma::mat curvature = space.curvature_at(scale) + arma::diagmat(precision(space.basis));

  const arma::mat others =
      outside.is_empty() ? arma::mat() : jittered_cholesky(curvature(outside, outside));
  const arma::mat cross = solve_lower(others, curvature(outside, inside));
  const arma::mat schur = curvature(inside, inside) - cross.t() * cross;
  const arma::vec r = gradient(inside) - cross.t() * solve_lower(others, gradient(outside));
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
  arma::vec along(space.basis.n_elem);
  along(inside) = change;
  along(outside) = -solve_upper(others, cross * change);
  result.change = space.expand(along);
  result.score_change = -space.gram * along;
  result.log_correction = -scale * arma::dot(along, scores + result.score_change / 2);
  // The proposal took each follower's prior to be normal, which a marginal t is not.
  for (const arma::uword j : space.followers) {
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
