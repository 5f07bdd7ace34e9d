// The steps of Hamiltonian Monte Carlo, for a target that is close to a standard normal.
#pragma once

#include "gpubayes/math/elementary.h"

namespace gpubayes {

// A kick of tan(t / 2), a drift of sin(t) and that kick again make a rotation by t. So a standard
// normal is followed exactly, where the usual t / 2 and t would leave an error of order t^2.
template <class Real>
struct Leapfrog {
  Real half_kick, drift;

  // `uniform` jitters the angle by up to 20%.
  GPUBAYES_FN Leapfrog(Real angle, Real uniform) {
    const Pair<Real> half =
        sin_cos_turns(angle * mul_add(uniform, Real(0.4), Real(0.8)) * Real(1 / (4 * kPi)));
    half_kick = half.first / half.second;
    drift = 2 * half.first * half.second;
  }

  GPUBAYES_FN Real kick(bool at_an_end) const { return at_an_end ? half_kick : 2 * half_kick; }
};

// The Metropolis probability. A trajectory that overflowed is refused.
template <class Real>
GPUBAYES_FN Real acceptance(Real log_ratio) {
  return select(is_finite(log_ratio), exp(min(log_ratio, Real(0))), Real(0));
}

}  // namespace gpubayes
