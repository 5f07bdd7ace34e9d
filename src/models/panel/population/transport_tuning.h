// The constants of the transport move's trajectory.
#pragma once

namespace gpubayes::panel {

// Past a length of pi / 2 the move overshoots the conditional mean, which offsets the population's
// remaining dependence on the units. That is worth this many steps, each a pass over the data.
constexpr double kTransportLength = 2.2, kUsualTransportSteps = 3;
// The momentum carries a shorter trajectory on in the next sweep, so more steps are taken only to
// reach this length.
constexpr double kMinTransportLength = 1.1;
// The momentum keeps this correlation between moves. Values from 0.85 to 0.97 mixed alike.
constexpr double kPersistence = 0.95;
// The uniform moves this far around (-1, 1) in each sweep, as in Neal's examples.
constexpr double kUniformShift = 0.03;
// A rejection reverses the momentum, so it costs more than its own sweep. The leapfrog's kick,
// tan(step / 2), grows quickly past the longest step, 1.6, whose log is given. The shortest only
// stops the adaptation from running away.
constexpr double kTransportTargetAcceptProb = 0.8;
constexpr double kMaxTransportLogStepSize = 0.47, kMinTransportLogStepSize = -7;
// A trajectory may fall short by this share of a step, rather than take one more.
constexpr double kStepShortfall = 0.2;
// This bounds the cost of a sweep. With weak data, a half-t prior lets some directions be much
// narrower than others.
constexpr double kMaxTransportSteps = 8;
// A mixture mixes no faster than its labels, which the move holds fixed. So short sweeps do better.
constexpr double kMaxMixtureSteps = 2;

}  // namespace gpubayes::panel
