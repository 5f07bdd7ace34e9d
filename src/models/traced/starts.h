// Where the chains begin.
#pragma once

#include "models/traced/sampler.h"

namespace gpubayes::hmc {

// Puts each chain at its start.
void find_starts(Machine& machine, const Dynamics& dynamics, const Options& options);

}  // namespace gpubayes::hmc
