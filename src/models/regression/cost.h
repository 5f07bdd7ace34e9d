// These functions estimate a regression's time and memory from its size alone, so that a seed gives
// the same draws on a busy machine.
#pragma once

#include "mcmc/build.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

// Returns the rough time for one AVX2 core to make each move once in a chain group, on the data of
// all ranks.
double repetition_seconds(const Model& model);

Placement place_model(const Model& model, Schedule schedule, const Settings& settings);

}  // namespace gpubayes::regression
