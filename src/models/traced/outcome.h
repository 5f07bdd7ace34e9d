// Either sampler leaves these numbers for each chain after a sweep.
#pragma once

namespace gpubayes::traced {

// Only an unstable integration makes so large an error in the energy.
constexpr double kDivergentError = 100;

struct Outcome {
  enum Field {
    kLogDensity,
    kEnergy,
    kAcceptance,  // The shared sampler has its Metropolis ratio here.
    kSteps,       // It counts the sweep's gradients.
    kDepth,
    kDivergences,  // This and the next two count from the end of warm-up.
    kCutShort,     // It counts the trajectories that ended at a limit on their length.
    kLocalSteps,
    kLogStep,  // This and the next are the chain's settings, for the local sampler.
    kDepthLimit,
    kCount,
  };
};

}  // namespace gpubayes::traced
