// The search for the chains' initial positions.
#pragma once

#include "models/traced/sampler.h"

namespace gpubayes::traced {

// This puts each chain at its start.
void find_starts(CompiledGraph& compiled, const Dynamics& dynamics, const Options& options);

}  // namespace gpubayes::traced
