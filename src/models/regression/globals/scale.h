// The stages of the scale move that concern the globals. A pass over the rows comes before the
// proposal and before the test. Only small models take this move, so a chain has one thread.
#pragma once

#include "mcmc/step_size.h"
#include "models/regression/globals/arguments.h"
#include "models/regression/globals/scratch.h"

namespace gpubayes::regression {

// The effects' prior cancels with their Jacobian, so both are left out.
GPUBAYES_FN double scale_move_log_density(const ScaleKernel& kernel, int chain) {
  const Globals& globals = kernel.globals;
  const Horseshoe& horseshoe = globals.priors.horseshoe;
  double value =
      kernel.row_sums[RowKernel::kLogLik * kChains + chain] + globals.aux_log_prior(chain, 0);
  for (int j = 0; j < globals.beta.rows; ++j) {
    value += globals.coefficient_terms(j, chain, globals.beta(j, chain)).first +
             globals.coefficient_constant(j, chain);
  }
  if (horseshoe.has_free_slab()) value += horseshoe.slab_log_density(globals.log_slab[chain]);
  return value;
}

GPUBAYES_FN void multiply_globals(const ScaleKernel& kernel, int chain, double log_factor) {
  const Globals& globals = kernel.globals;
  const Horseshoe& horseshoe = globals.priors.horseshoe;
  const double factor = kernel.factors[chain] = std::exp(log_factor);
  if (horseshoe.in_use()) globals.log_global[chain] += log_factor;
  if (horseshoe.has_free_slab()) globals.log_slab[chain] += log_factor;
  for (int j = 0; j < globals.beta.rows; ++j) {
    globals.beta(j, chain) *= factor;
    if (horseshoe.in_use()) globals.refresh_precision(j, chain);
    kernel.row_parameters[(RowKernel::first_coefficient(globals.priors.family) + j) * kChains +
                          chain] = globals.beta(j, chain);
  }
  for (int g = 0; g < globals.priors.groupings; ++g) {
    double* log_sds = globals.theta_of(g, chain);
    for (int i = 0; i < globals.priors.covariances[g].width; ++i) log_sds[i] += log_factor;
  }
}

// Returns the log of the factor by which this stage multiplies the chain.
GPUBAYES_FN double scale_move_stage(const ScaleKernel& kernel, int chain, double& accept_prob) {
  if (kernel.stage == ScaleKernel::kStart) return 0;
  const double log_density = scale_move_log_density(kernel, chain);
  Stream<double> stream = kernel.stream(0, chain, kernel.stage);
  double &log_factor = kernel.log_factors[chain], &log_ratio = kernel.log_ratios[chain];
  if (kernel.stage == ScaleKernel::kPropose) {
    log_factor = std::exp(*kernel.log_step_size) * stream.normals().first;
    log_ratio = kernel.globals.beta.rows * log_factor - log_density;
    return log_factor;
  }
  accept_prob = acceptance_probability(log_ratio + log_density);
  return stream.uniforms().first < accept_prob ? 0 : -log_factor;
}

template <class Team>
GPUBAYES_FN void run_team(const ScaleKernel& kernel, int /*piece*/, Scratch& scratch) {
  Team::each(kChains, [&](int chain) {
    multiply_globals(kernel, chain, scale_move_stage(kernel, chain, scratch.accept_probs[chain]));
  });
  if (kernel.stage != ScaleKernel::kTest) return;
  Team::once([&] {
    // The target is below the 0.44 that suits a normal, to favour long steps along a heavy tail.
    // The cap keeps a flat posterior from driving the proposals to overflow.
    const StepSizeRule rule{0.3, 0.5};
    for (const double accept_prob : scratch.accept_probs) {
      *kernel.log_step_size =
          rule.update(*kernel.log_step_size, accept_prob, kernel.tick->gain / 2);
    }
  });
}

}  // namespace gpubayes::regression
