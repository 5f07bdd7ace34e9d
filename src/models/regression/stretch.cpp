#include "models/regression/stretch.h"

#include "mcmc/leapfrog.h"

namespace gpubayes::glm {
namespace {

// The effects' prior cancels with their Jacobian, so both are left out.
arma::rowvec log_density(const State& state, Likelihood& likelihood) {
  const Model& model = *state.model;
  likelihood.pass(state.beta, state.log_aux, Likelihood::kScores);
  arma::mat slope;
  arma::rowvec value =
      likelihood.totals().row(Rows::kLogLik) + state.coefficient_density(state.beta, slope);
  for (int chain = 0; chain < kChains; ++chain) {
    value[chain] += state.aux_density(chain, 0) + state.coefficient_constant(chain);
    if (model.has_free_slab()) value[chain] += model.horseshoe.slab_density(state.log_slab[chain]);
  }
  return value;
}

void stretch(State& state, HostEffects& effects, int chain, double log_factor) {
  const double factor = std::exp(log_factor);
  state.beta.col(chain) *= factor;
  if (state.model->any_prior(Prior::kHorseshoe)) state.log_global[chain] += log_factor;
  if (state.model->has_free_slab()) state.log_slab[chain] += log_factor;
  state.refresh_precisions(chain);
  for (std::size_t g = 0; g < effects.size(); ++g) {
    state.theta[g].col(chain).head(state.model->groupings[g].width) += log_factor;
    for (std::size_t i = chain; i < effects[g].size(); i += kChains) effects[g][i] *= factor;
  }
}

}  // namespace

void Stretch::move(State& state, HostEffects& effects, Likelihood& likelihood,
                   const std::function<void(const HostEffects&)>& upload, Phase phase) {
  constexpr double kTargetAcceptance = 0.3;
  arma::rowvec log_factor(kChains), log_ratio = -log_density(state, likelihood);
  for (int chain = 0; chain < kChains; ++chain) {
    log_factor[chain] = std::exp(log_step_) * state.streams[chain].normals().first;
    stretch(state, effects, chain, log_factor[chain]);
  }
  upload(effects);
  log_ratio += log_density(state, likelihood) + state.model->columns * log_factor;
  for (int chain = 0; chain < kChains; ++chain) {
    const double chance = acceptance(log_ratio[chain]);
    log_step_ = std::min(log_step_ + phase.gain * (chance - kTargetAcceptance) / 2, 0.5);
    if (!(state.streams[chain].uniforms().first < chance)) {
      stretch(state, effects, chain, -log_factor[chain]);
    }
  }
}

}  // namespace gpubayes::glm
