// The sampler of gpu_glm() and gpu_glmer().
#pragma once

#include "models/regression/model.h"

namespace gpubayes::glm {

// Its variables are the coefficients of the centred columns; any auxiliary parameter; a horseshoe's
// global scale and, unless fixed, its slab's; and each grouping's Covariance::describe(). Its
// details are each grouping's effects, and its averages their "mean1", "sd1", "mean2" and so on.
//
// The model's pointers must last until the sampler goes.
std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key);

}  // namespace gpubayes::glm
