#include "models/regression/shrinkage.h"

#include "mcmc/slice.h"

namespace gpubayes::regression {
namespace {

// A log local scale's conditional SD is near 1, so a logistic step of this scale has about the 2.4
// SDs that suit a random walk. Its steps need no data, so it takes a few.
constexpr double kLocalStep = 1.2;
constexpr int kLocalSteps = 3;
// These are rough counts of the operations for one coefficient, which decide the use of threads.
constexpr double kLocalScaleOperations = 1e3, kRescaleOperations = 1e2;

// Returns the log density of a normal with mean 0, up to a constant.
double log_normal_pdf(double deviation, double precision) {
  return (std::log(precision) - precision * deviation * deviation) / 2;
}

}  // namespace

ShrinkageMoves::ShrinkageMoves(State& state, Likelihood& likelihood, const Curvature& curvature,
                               int threads)
    : state_(&state),
      likelihood_(&likelihood),
      curvature_(&curvature),
      threads_(threads),
      log_block_length_(std::log(state.model->columns)) {}

void ShrinkageMoves::move(Adaptation adaptation) {
  // The global scale mixes slowest, and each of its steps costs only one pass over the rows.
  constexpr int kRescalings = 2;
  arma::rowvec log_lik = log_likelihood(state_->beta);
  sweep_blocks(log_lik, adaptation);
  if (state_->model->any_prior(Prior::kHorseshoe)) {
    for (int i = 0; i < kRescalings; ++i) rescale(log_lik, adaptation);
  }
  each_chain(kLocalScaleOperations * state_->model->columns, threads_,
             [&](int chain) { update_scales(chain); });
}

arma::rowvec ShrinkageMoves::log_likelihood(const arma::mat& beta) {
  return likelihood_->scaled_log_lik(beta, state_->all_log_aux);
}

// Each proposal is reversible for the prior times the quadratic approximation. So its log
// acceptance ratio is the change in the log likelihood minus the change in the approximation.
// Warm-up makes the blocks as long as the target acceptance probability allows.
void ShrinkageMoves::sweep_blocks(arma::rowvec& log_lik, Adaptation adaptation) {
  // Longer blocks update more coefficients for each pass, but are accepted less often.
  constexpr StepSizeRule kRule{0.5};
  // Each block costs one pass over the rows, so this bounds the cost of the move.
  constexpr int kMaxBlocks = 8;
  State& state = *state_;
  const int columns = state.model->columns;
  const int count =
      std::clamp(static_cast<int>(std::lround(std::exp(log_block_length_))), 1, columns);
  const int blocks = std::min(kMaxBlocks, (columns + count - 1) / count);
  const arma::mat gradient =
      likelihood_
          ->totals_at(state.beta, state.all_log_aux, RowKernel::kWorking | RowKernel::kWithGradient)
          .tail_rows(columns);
  // This is A times the change in the coefficients since `gradient` was computed.
  arma::mat projected_change(curvature_->factor.n_rows, kChains, arma::fill::zeros);
  for (int block = 0; block < blocks; ++block) {
    arma::mat beta = state.beta, log_local = state.log_local;
    std::array<arma::vec, kChains> proposed_changes;
    std::array<double, kChains> quadratic_changes{};
    each_chain(count * (kLocalScaleOperations + static_cast<double>(projected_change.n_rows)),
               threads_, [&](int chain) {
                 proposed_changes[chain] = projected_change.col(chain);
                 quadratic_changes[chain] =
                     sweep_block(chain, count, gradient.colptr(chain), proposed_changes[chain],
                                 beta.colptr(chain), log_local.colptr(chain));
               });
    const arma::rowvec next = log_likelihood(beta);
    for (int chain = 0; chain < kChains; ++chain) {
      const double accept_prob =
          acceptance_probability(next[chain] - log_lik[chain] - quadratic_changes[chain]);
      log_block_length_ += kRule.change(accept_prob, adaptation.gain) / blocks;
      if (!accept_reject(accept_prob, state.streams[chain])) continue;
      state.beta.col(chain) = beta.col(chain);
      state.log_local.col(chain) = log_local.col(chain);
      projected_change.col(chain) = proposed_changes[chain];
      log_lik[chain] = next[chain];
    }
  }
  log_block_length_ = std::clamp(log_block_length_, 0.0, std::log(columns));
  for (int chain = 0; chain < kChains; ++chain) state.refresh_precisions(chain);
}

// Moves each local scale with its coefficient integrated out, and then draws the coefficient. The
// direction of the scan is random, which makes the block's update reversible. Returns the change in
// the quadratic approximation.
double ShrinkageMoves::sweep_block(int chain, int count, const double* gradient,
                                   arma::vec& projected_change, double* beta,
                                   double* log_local) const {
  State& state = *state_;
  Stream<double>& stream = state.streams[chain];
  const int columns = state.model->columns;
  const double scale = state.globals.scale(state.log_aux[chain]);
  const Pair<double> uniforms = stream.uniforms();
  const int step = uniforms.second < 0.5 ? 1 : columns - 1;
  double quadratic_change = 0;
  for (int j = static_cast<int>(uniforms.first * columns); count-- > 0; j = (j + step) % columns) {
    const Prior& prior = state.model->coefficient_priors[j];
    const double information = scale * curvature_->diagonal[j];
    const double score =
        scale * (gradient[j] - arma::dot(curvature_->factor.col(j), projected_change));
    const double linear_term = score + information * (beta[j] - prior.location);
    const auto precision_at = [&](double log_scale) {
      return state.globals.precision_at(j, log_scale, state.log_global[chain],
                                        state.log_slab[chain]);
    };
    const auto marginal = [&](double log_scale) {
      const double precision = precision_at(log_scale);
      return prior.local_log_density(log_scale) +
             (linear_term * linear_term / (information + precision) -
              std::log1p(information / precision)) /
                 2;
    };
    if (prior.has_local_scale()) {
      log_local[j] =
          random_walk_metropolis(log_local[j], marginal, kLocalStep, kLocalSteps, stream);
    }
    const double total = information + precision_at(log_local[j]);
    const double next =
        prior.location + linear_term / total + stream.normals().first / std::sqrt(total);
    const double change = next - beta[j];
    beta[j] = next;
    projected_change += change * curvature_->factor.col(j);
    quadratic_change += change * (score - information * change / 2);
  }
  return quadratic_change;
}

// This is a random-walk step of the global scale that rescales each coefficient in proportion to
// its conditional SD. So coefficients that the data determine hardly change.
void ShrinkageMoves::rescale(arma::rowvec& log_lik, Adaptation adaptation) {
  State& state = *state_;
  arma::mat beta = state.beta;
  arma::rowvec log_global = state.log_global, log_ratio = -log_lik;
  each_chain(kRescaleOperations * state.model->columns, threads_, [&](int chain) {
    log_global[chain] += std::exp(log_step_size_) * state.streams[chain].normals().first;
    const arma::vec after = state.precisions_at(chain, log_global[chain]);
    const double log_aux = state.log_aux[chain], scale = state.globals.scale(log_aux);
    double sum = state.globals.global_log_density(log_global[chain], log_aux) -
                 state.globals.global_log_density(state.log_global[chain], log_aux);
    for (int j = 0; j < state.model->columns; ++j) {
      if (state.model->coefficient_priors[j].kind != Prior::kHorseshoe) continue;
      const double information = scale * curvature_->diagonal[j],
                   before = state.precision(j, chain);
      const double variance_ratio = (information + before) / (information + after[j]);
      const double deviation = beta(j, chain) - state.location[j];
      beta(j, chain) = state.location[j] + deviation * std::sqrt(variance_ratio);
      sum +=
          log_normal_pdf(deviation, after[j] * variance_ratio) - log_normal_pdf(deviation, before);
    }
    log_ratio[chain] += sum;
  });
  const arma::rowvec next = log_likelihood(beta);
  for (int chain = 0; chain < kChains; ++chain) {
    if (!accept_and_adapt(log_ratio[chain] + next[chain], state.streams[chain], log_step_size_,
                          kLogScaleRule, adaptation.gain / kChains)) {
      continue;
    }
    state.beta.col(chain) = beta.col(chain);
    state.log_global[chain] = log_global[chain];
    state.refresh_precisions(chain);
    log_lik[chain] = next[chain];
  }
}

// These moves leave the coefficients unchanged, so they need no data.
void ShrinkageMoves::update_scales(int chain) {
  State& state = *state_;
  const Model& model = *state.model;
  Stream<double>& stream = state.streams[chain];
  double *log_local = state.log_local.colptr(chain), &log_global = state.log_global[chain];
  double& log_slab = state.log_slab[chain];
  const auto coefficient = [&](int j, double local, double slab) {
    return log_normal_pdf(state.beta(j, chain) - state.location[j],
                          state.globals.precision_at(j, local, log_global, slab));
  };
  std::vector<int> horseshoe_columns;  // These coefficients have the horseshoe prior.
  for (int j = 0; j < model.columns; ++j) {
    const Prior& prior = model.coefficient_priors[j];
    if (prior.kind == Prior::kHorseshoe) horseshoe_columns.push_back(j);
    if (!prior.has_local_scale() || model.family.quadratic) continue;
    const auto density = [&](double local) {
      return prior.local_log_density(local) + coefficient(j, local, log_slab);
    };
    log_local[j] = random_walk_metropolis(log_local[j], density, kLocalStep, kLocalSteps, stream);
  }

  if (!horseshoe_columns.empty()) {
    // The global scale moves against the local ones, with their products fixed. The conditional SD
    // falls with the square root of their number, and the slice spans a few SDs.
    const auto density = [&](double change) {
      double sum = state.globals.global_log_density(log_global + change, state.log_aux[chain]);
      for (const int j : horseshoe_columns) {
        sum += model.coefficient_priors[j].local_log_density(log_local[j] - change);
      }
      return sum;
    };
    constexpr double kSliceWidth = 4;
    const double change =
        slice_sample(0, density, kSliceWidth / std::sqrt(horseshoe_columns.size()), stream);
    log_global += change;
    for (const int j : horseshoe_columns) log_local[j] -= change;
  }
  if (model.horseshoe.has_free_slab()) {
    const auto density = [&](double slab) {
      double sum = model.horseshoe.slab_log_density(slab);
      for (const int j : horseshoe_columns) sum += coefficient(j, log_local[j], slab);
      return sum;
    };
    log_slab = slice_sample(log_slab, density, 1, stream);
  }
  state.refresh_precisions(chain);
}

void ShrinkageMoves::archive(Archive& archive) {
  archive.number("log_block", log_block_length_);
  archive.number("log_step", log_step_size_);
}

}  // namespace gpubayes::regression
