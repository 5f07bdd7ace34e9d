// This is the sampler of gpu_glm() and gpu_glmer().
#pragma once

#include "mcmc/chains.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

// The sampler's variables are the coefficients of the centred columns, with a coded factor's among
// them; the auxiliary parameters; a horseshoe's global scale and, unless it is fixed, its slab's
// scale; each grouping factor's SDs and correlations; and each smooth's SD. Its details are each
// factor's effects, and its averages are their "mean1", "sd1", "mean2" and so on.
//
// The memory that the model points to must outlive the sampler.
std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key);

}  // namespace gpubayes::regression
