// The leapfrog integrator and the Metropolis probability, on the host and in kernels.
#pragma once

#include "gpubayes/math/elementary.h"

namespace gpubayes {

// These are the lengths of a leapfrog step, for a target that the mass matrix makes nearly standard
// normal. A kick of tan(t / 2), a drift of sin(t) and that kick again make a rotation by t. So they
// follow a standard normal exactly, where the usual t / 2 and t would leave an error of order t^2.
template <class Real>
struct Leapfrog {
  // The step size varies by this share either way, so that no trajectory is periodic.
  static constexpr double kJitter = 0.2;

  Real half_kick, drift;

  GPUBAYES_FN Leapfrog(Real step_size, Real uniform) {
    const Real jitter = mul_add(uniform, Real(2 * kJitter), Real(1 - kJitter));
    const Pair<Real> half = sin_cos_turns(step_size * jitter * Real(1 / (4 * kPi)));
    half_kick = half.first / half.second;
    drift = 2 * half.first * half.second;
  }

  GPUBAYES_FN Real kick(bool at_an_end) const { return at_an_end ? half_kick : 2 * half_kick; }
};

// A proposal whose ratio overflowed is rejected.
template <class Real>
GPUBAYES_FN Real acceptance_probability(Real log_ratio) {
  return select(is_finite(log_ratio), exp(min(log_ratio, Real(0))), Real(0));
}

}  // namespace gpubayes
