#include "models/regression/scale_move.h"

namespace gpubayes::regression {
namespace {

// The effects' prior cancels with their Jacobian, so both are left out.
arma::rowvec scale_move_log_density(const State& state, Likelihood& likelihood) {
  const Model& model = *state.model;
  likelihood.pass(state.beta, state.log_aux, Likelihood::kScores);
  arma::mat gradient;
  arma::rowvec value = likelihood.totals().row(RowKernel::kLogLik) +
                       state.coefficient_log_density(state.beta, gradient);
  for (int chain = 0; chain < kChains; ++chain) {
    value[chain] += state.aux_log_density(chain, 0) + state.coefficient_constant(chain);
    if (model.has_free_slab()) {
      value[chain] += model.horseshoe.slab_log_density(state.log_slab[chain]);
    }
  }
  return value;
}

void multiply_parameters(State& state, HostEffects& effects, int chain, double log_factor) {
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

void ScaleMove::move(State& state, HostEffects& effects, Likelihood& likelihood,
                     const std::function<void(const HostEffects&)>& upload, Adaptation adaptation) {
  // The target is below the 0.44 that suits a normal, to favour long steps along a heavy tail. The
  // cap keeps a flat posterior from driving the proposals to overflow.
  constexpr StepSizeRule kRule{0.3, 0.5};
  arma::rowvec log_factor(kChains), log_ratio = -scale_move_log_density(state, likelihood);
  for (int chain = 0; chain < kChains; ++chain) {
    log_factor[chain] = std::exp(log_step_size_) * state.streams[chain].normals().first;
    multiply_parameters(state, effects, chain, log_factor[chain]);
  }
  upload(effects);
  log_ratio += scale_move_log_density(state, likelihood) + state.model->columns * log_factor;
  for (int chain = 0; chain < kChains; ++chain) {
    if (!accept_and_adapt(log_ratio[chain], state.streams[chain], log_step_size_, kRule,
                          adaptation.gain / 2)) {
      multiply_parameters(state, effects, chain, -log_factor[chain]);
    }
  }
}

}  // namespace gpubayes::regression
