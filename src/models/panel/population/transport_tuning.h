// The constants of the transport move's trajectory.
#pragma once

namespace gpubayes::panel {

// Past a length of pi / 2 the move overshoots the conditional mean, which offsets the population's
// remaining dependence on the units.
constexpr double kTransportLength = 2.2;
// Each step is a pass over the data, so the target is low. The leapfrog's kick, tan(step / 2),
// grows quickly past the longest step, 1.6, whose log is given. The shortest only stops the
// adaptation from running away.
constexpr double kTransportTargetAcceptProb = 0.7;
constexpr double kMaxTransportLogStepSize = 0.47, kMinTransportLogStepSize = -7;
// A trajectory may fall short by this share of a step, rather than take one more.
constexpr double kStepShortfall = 0.2;
// These bound the cost of a sweep. With weak data, a half-t prior lets some directions be much
// narrower than others.
constexpr double kMaxTransportSteps = 4, kMaxHalfTSteps = 8;
// A mixture mixes no faster than its labels, which the move holds fixed. So short sweeps do better.
constexpr double kMaxMixtureSteps = 2;

}  // namespace gpubayes::panel
