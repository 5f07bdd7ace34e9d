#include "models/regression/shrinkage.h"

#include "mcmc/leapfrog.h"

namespace gpubayes::glm {
namespace {

constexpr double kLocalStep = 1.2;
constexpr int kLocalSteps = 3;

// A zero-mean normal's log density.
double log_normal(double deviation, double precision) {
  return (std::log(precision) - precision * deviation * deviation) / 2;
}

}  // namespace

Shrinkage::Shrinkage(State& state, Likelihood& likelihood, const Curvature& curvature, int threads)
    : state_(&state),
      likelihood_(&likelihood),
      curvature_(&curvature),
      threads_(threads),
      log_block_(std::log(state.model->columns)) {}

void Shrinkage::move(Phase phase) {
  constexpr int kRescalings = 2;
  arma::rowvec log_lik = log_likelihood(state_->beta);
  sweep_blocks(log_lik, phase);
  if (state_->model->any_prior(Prior::kHorseshoe)) {
    for (int i = 0; i < kRescalings; ++i) rescale(log_lik, phase);
  }
  each_chain(1e3 * state_->model->columns, threads_, [&](int chain) { update_scales(chain); });
}

arma::rowvec Shrinkage::log_likelihood(const arma::mat& beta) {
  likelihood_->pass(beta, state_->log_aux, Likelihood::kScores);
  return likelihood_->totals().row(Rows::kLogLik) %
         arma::exp(state_->model->family.scale_power * state_->log_aux);
}

// Each proposal is reversible for the prior times the quadratic, so it is accepted on the change in
// the log likelihood less that in the quadratic. Blocks are as long as that allows.
void Shrinkage::sweep_blocks(arma::rowvec& log_lik, Phase phase) {
  constexpr double kTargetAcceptance = 0.5;
  constexpr int kMostBlocks = 8;
  State& state = *state_;
  const int columns = state.model->columns;
  const int count = std::clamp(static_cast<int>(std::lround(std::exp(log_block_))), 1, columns);
  const int blocks = std::min(kMostBlocks, (columns + count - 1) / count);
  likelihood_->pass(state.beta, state.log_aux, Likelihood::kWorking | Likelihood::kGradient);
  const arma::mat slope = likelihood_->totals().tail_rows(columns);
  // A times the change in the coefficients since `slope` was found
  arma::mat shift(curvature_->root.n_rows, kChains, arma::fill::zeros);
  for (int block = 0; block < blocks; ++block) {
    arma::mat beta = state.beta, log_local = state.log_local;
    std::array<arma::vec, kChains> shifts;
    std::array<double, kChains> rises{};
    each_chain(count * (1e3 + static_cast<double>(shift.n_rows)), threads_, [&](int chain) {
      shifts[chain] = shift.col(chain);
      rises[chain] = sweep_block(chain, count, slope.colptr(chain), shifts[chain],
                                 beta.colptr(chain), log_local.colptr(chain));
    });
    const arma::rowvec next = log_likelihood(beta);
    for (int chain = 0; chain < kChains; ++chain) {
      const double chance = acceptance(next[chain] - log_lik[chain] - rises[chain]);
      log_block_ += phase.gain * (chance - kTargetAcceptance) / blocks;
      if (!(state.streams[chain].uniforms().first < chance)) continue;
      state.beta.col(chain) = beta.col(chain);
      state.log_local.col(chain) = log_local.col(chain);
      shift.col(chain) = shifts[chain];
      log_lik[chain] = next[chain];
    }
  }
  log_block_ = std::clamp(log_block_, 0.0, std::log(columns));
  for (int chain = 0; chain < kChains; ++chain) state.refresh_precisions(chain);
}

// Moves each local scale with its coefficient integrated out, and then draws the coefficient. The
// direction is random, which makes the whole reversible. Returns the quadratic's change.
double Shrinkage::sweep_block(int chain, int count, const double* slope, arma::vec& shift,
                              double* beta, double* log_local) const {
  State& state = *state_;
  Stream<double>& stream = state.streams[chain];
  const int columns = state.model->columns;
  const double scale = state.scale(state.log_aux[chain]);
  const Pair<double> uniforms = stream.uniforms();
  const int step = uniforms.second < 0.5 ? 1 : columns - 1;
  double rise = 0;
  for (int j = static_cast<int>(uniforms.first * columns); count-- > 0; j = (j + step) % columns) {
    const Prior& prior = state.model->coefficient_priors[j];
    const double information = scale * curvature_->diagonal[j];
    const double own_slope = scale * (slope[j] - arma::dot(curvature_->root.col(j), shift));
    const double pull = own_slope + information * (beta[j] - prior.location);
    const auto precision_at = [&](double log_scale) {
      return state.precision_at(j, log_scale, state.log_global[chain], state.log_slab[chain]);
    };
    const auto marginal = [&](double log_scale) {
      const double precision = precision_at(log_scale);
      return prior.local_density(log_scale) +
             (pull * pull / (information + precision) - std::log1p(information / precision)) / 2;
    };
    if (prior.has_local_scale()) {
      log_local[j] = walk(log_local[j], marginal, kLocalStep, kLocalSteps, stream);
    }
    const double total = information + precision_at(log_local[j]);
    const double next = prior.location + pull / total + stream.normals().first / std::sqrt(total);
    const double change = next - beta[j];
    beta[j] = next;
    shift += change * curvature_->root.col(j);
    rise += change * (own_slope - information * change / 2);
  }
  return rise;
}

// A random step of the global scale, which stretches each coefficient as its conditional SD
// changes. Those that the data fix stay put.
void Shrinkage::rescale(arma::rowvec& log_lik, Phase phase) {
  constexpr double kTargetAcceptance = 0.4;
  State& state = *state_;
  arma::mat beta = state.beta;
  arma::rowvec log_global = state.log_global, log_ratio = -log_lik;
  each_chain(1e2 * state.model->columns, threads_, [&](int chain) {
    log_global[chain] += std::exp(log_step_) * state.streams[chain].normals().first;
    const arma::vec after = state.precisions_at(chain, log_global[chain]);
    const double log_aux = state.log_aux[chain], scale = state.scale(log_aux);
    double sum = state.global_density(log_global[chain], log_aux) -
                 state.global_density(state.log_global[chain], log_aux);
    for (int j = 0; j < state.model->columns; ++j) {
      if (state.model->coefficient_priors[j].kind != Prior::kHorseshoe) continue;
      const double information = scale * curvature_->diagonal[j],
                   before = state.precision(j, chain);
      const double square = (information + before) / (information + after[j]);
      const double deviation = beta(j, chain) - state.location[j];
      beta(j, chain) = state.location[j] + deviation * std::sqrt(square);
      sum += log_normal(deviation, after[j] * square) - log_normal(deviation, before);
    }
    log_ratio[chain] += sum;
  });
  const arma::rowvec next = log_likelihood(beta);
  for (int chain = 0; chain < kChains; ++chain) {
    const double chance = acceptance(log_ratio[chain] + next[chain]);
    log_step_ = std::min(log_step_ + phase.gain * (chance - kTargetAcceptance) / 4, 1.0);
    if (!(state.streams[chain].uniforms().first < chance)) continue;
    state.beta.col(chain) = beta.col(chain);
    state.log_global[chain] = log_global[chain];
    state.refresh_precisions(chain);
    log_lik[chain] = next[chain];
  }
}

// The moves that leave the coefficients alone, and so need no data.
void Shrinkage::update_scales(int chain) {
  State& state = *state_;
  const Model& model = *state.model;
  Stream<double>& stream = state.streams[chain];
  double *log_local = state.log_local.colptr(chain), &log_global = state.log_global[chain];
  double& log_slab = state.log_slab[chain];
  const auto coefficient = [&](int j, double local, double slab) {
    return log_normal(state.beta(j, chain) - state.location[j],
                      state.precision_at(j, local, log_global, slab));
  };
  std::vector<int> shod;  // those with the horseshoe
  for (int j = 0; j < model.columns; ++j) {
    const Prior& prior = model.coefficient_priors[j];
    if (prior.kind == Prior::kHorseshoe) shod.push_back(j);
    if (!prior.has_local_scale() || model.family.quadratic) continue;
    const auto density = [&](double local) {
      return prior.local_density(local) + coefficient(j, local, log_slab);
    };
    log_local[j] = walk(log_local[j], density, kLocalStep, kLocalSteps, stream);
  }

  if (!shod.empty()) {
    // The global scale against the local ones, their products fixed.
    const auto traded = [&](double change) {
      double sum = state.global_density(log_global + change, state.log_aux[chain]);
      for (const int j : shod)
        sum += model.coefficient_priors[j].local_density(log_local[j] - change);
      return sum;
    };
    const double change = slice_sample(0, traded, 4 / std::sqrt(shod.size()), stream);
    log_global += change;
    for (const int j : shod) log_local[j] -= change;
  }
  if (model.has_free_slab()) {
    const auto density = [&](double slab) {
      double sum = model.horseshoe.slab_density(slab);
      for (const int j : shod) sum += coefficient(j, log_local[j], slab);
      return sum;
    };
    log_slab = slice_sample(log_slab, density, 1, stream);
  }
  state.refresh_precisions(chain);
}

void Shrinkage::archive(Archive& archive) {
  archive.number("log_block", log_block_);
  archive.number("log_step", log_step_);
}

}  // namespace gpubayes::glm
