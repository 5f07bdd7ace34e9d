// A Tick holds all that changes from one launch of a recorded move to the next. It is on the
// device.
#pragma once

#include "gpubayes/random/stream.h"
#include "mcmc/leapfrog.h"

namespace gpubayes::regression {

// This says how a move may adapt in the current sweep. `gain` is that of its step size's update; a
// move that updates one step size once for each chain uses a fraction of it. Early in warm-up
// `greedy` is true, and a move then accepts any proposal of higher density, because far from the
// mode a trajectory does not conserve energy.
struct Adaptation {
  double gain;
  bool greedy;

  template <class Real>
  GPUBAYES_FN Real accept_prob(Real log_ratio, Real density_change) const {
    const Real plain = acceptance_probability(log_ratio);
    return greedy ? select(density_change > 0 && is_finite(log_ratio), Real(1), plain) : plain;
  }
};

struct Tick : Adaptation {
  // Move 0 is the host's. Each grouping factor's levels have the next two, and the globals the
  // last.
  static constexpr int kGlobalMoves = 0xfff;

  U64 key, subsequence;
  U32 epoch;
  double step_size;  // This is for a transport move's trajectory.

  // From the high bits down, a Philox subsequence holds the chain group (from bit 48), the
  // repetition (44), the move (32), and the item with its chain.
  template <class Real>
  GPUBAYES_FN Stream<Real> stream(int move, U64 lane) const {
    return {key, subsequence + (static_cast<U64>(move) << 32) + lane, epoch};
  }
};

}  // namespace gpubayes::regression
