// The sampler of the hierarchical logit and the hierarchical linear model.
#pragma once

#include "models/panel/model.h"

namespace gpubayes::panel {

// `settings.device` must be the result of place(). The sampler copies what it needs of the model.
// report.h lists its variables and details. Its averages are "coefficients" (units by k) and
// "monitor", which is each unit's acceptance probability or error SD.
std::unique_ptr<Sampler> make_sampler(const Model& model, Schedule schedule,
                                      const Settings& settings, U64 key);

}  // namespace gpubayes::panel
