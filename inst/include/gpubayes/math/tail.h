// R's `lower.tail` and `log.p`: the one place where probabilities change side and scale.
#pragma once

#include "gpubayes/math/elementary.h"

namespace gpubayes {

struct Tail {
  bool lower = true;
  bool logged = false;

  // How a caller sees P(X <= x) = 1 where `is_one`, and P(X <= x) = 0 elsewhere.
  template <class Real>
  GPUBAYES_FN Real certain(MaskOf<Real> is_one) const {
    return select(lower ? is_one : !is_one, Real(logged ? 0 : 1),
                  logged ? -infinity<Real>() : Real(0));
  }

  // How a caller sees a tail of probability factor * exp(exponent), which is the lower tail where
  // `is_lower`. It should be the smaller tail, or not far from it.
  template <class Real>
  GPUBAYES_FN Real report(MaskOf<Real> is_lower, Real factor, Real exponent) const {
    const MaskOf<Real> wanted = lower ? is_lower : !is_lower;
    const Real small = factor * exp(exponent);
    if (!logged) return select(wanted, small, 1 - small);
    // One logarithm serves both sides; the last term is log1p's correction.
    const Real large = 1 - small;
    return log(select(wanted, factor, large)) +
           select(wanted, exponent, ((1 - large) - small) / large);
  }

  // The probability that the caller's p stands for, and its complement.
  template <class Real>
  GPUBAYES_FN Real given(Real p) const {
    return logged ? exp(p) : p;
  }
  template <class Real>
  GPUBAYES_FN Real complement(Real p) const {
    return logged ? -expm1(p) : 1 - p;
  }

  // Settles the quantiles of impossible p, and of p at either end of [0, 1].
  template <class Real>
  GPUBAYES_FN Cases<Real> ends(Real p, Real first, Real last) const {
    const Real zero = logged ? -infinity<Real>() : Real(0), one = Real(logged ? 0 : 1);
    return when(p < zero || p > one, not_a_number<Real>())
        .when(p == zero, lower ? first : last)
        .when(p == one, lower ? last : first);
  }
};

// A density of 0, on the scale the caller asked for.
template <class Real>
GPUBAYES_FN Real no_density(bool logged) {
  return logged ? -infinity<Real>() : Real(0);
}

}  // namespace gpubayes
