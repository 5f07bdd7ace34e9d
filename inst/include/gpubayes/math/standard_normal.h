// This file has the standard normal's distribution function and quantiles.
#pragma once

#include "gpubayes/math/tail.h"

namespace gpubayes {

// Returns P(Z > z) exp(z^2 / 2) for z >= 0.
template <class Real>
GPUBAYES_FN Real normal_scaled_tail(Real z) {
  // Past `far` the value is 1 / (z sqrt(2 pi)) to rounding.
  const Real far = Real(is_single<Real> ? 1e5 : 1e9);
  if (!any(z > far)) return detail::normal_tail_ratio(z);
  return select(z > far, Real(kInverseSqrt2Pi) / z, detail::normal_tail_ratio(z));
}

// Returns -z^2 / 2 as a rounded value, and the factor by which exp of that value is then too small.
// Without the factor, exp would magnify the rounding error by up to 745.
template <class Real>
GPUBAYES_FN Pair<Real> normal_exponent(Real z) {
  const Real half = z * Real(-0.5), exponent = half * z;
  return {exponent, select(exponent > -1000, 1 + product_error(half, z, exponent), Real(1))};
}

// `correction` multiplies the smaller tail.
template <class Real>
GPUBAYES_FN Real normal_cdf(Real z, Tail tail, Real correction = Real(1)) {
  const Pair<Real> exponent = normal_exponent(z);
  return tail.report(z < 0, normal_scaled_tail(abs(z)) * (exponent.second * correction),
                     exponent.first);
}

// Returns the z with log P(Z > z) = -depth, for depth >= 7.57.
template <class Real>
GPUBAYES_FN Real normal_tail_quantile(Real depth) {
  const Real root = sqrt(depth);
  Real z = detail::normal_quantile_tail(root - Real(2.75));
  const MaskOf<Real> far = root > 28;
  if (any(far)) {
    // z^2 / 2 = depth + log(scaled tail) is a contraction by 1 / z^2 < 7e-4.
    Real deep = root;
    for (int step = 0; step < 6; ++step) {
      deep = 2 * sqrt(Real(0.5) * (depth + log(normal_scaled_tail(deep))));
    }
    z = select(far, deep, z);
  }
  return z;
}

// p must be strictly between 0 and 1. One polynomial in w = -log(4 p (1 - p)) covers 99.9% of the
// probability, so lanes seldom diverge (Giles, "Approximating the erfinv function", 2011).
template <class Real>
GPUBAYES_FN Real normal_quantile(Real p, Tail tail) {
  const Real given = tail.given(p), other = tail.complement(p);
  const Real product = 4 * given * other, w = -log_of_normal(product);
  Real z = mul_add(given, Real(2), Real(-1)) * detail::normal_quantile_centre(w - Real(3.125));
  const MaskOf<Real> outer = product < Real(0.00193045413622771);  // w > 6.25
  if (any(outer)) {
    const MaskOf<Real> low = given < other;
    const Real log_small = log(min(given, other));
    const Real size = normal_tail_quantile(-(tail.logged ? select(low, p, log_small) : log_small));
    z = select(outer, select(low, -size, size), z);
  }
  return tail.lower ? z : -z;
}

}  // namespace gpubayes
