// These give log Gamma functions together with their derivatives, without branches. Each argument
// is shifted by 2 before Stirling's formula is applied.
#pragma once

#include "gpubayes/math/saddle_point.h"

namespace gpubayes::regression {

// Returns the error of Stirling's formula for x >= 2, and its derivative to within 1e-5.
template <class Real>
GPUBAYES_FN Pair<Real> stirling_remainder(Real x) {
  const Real inverse = 1 / x, square = inverse * inverse;
  return {inverse * detail::stirling_ratio(inverse),
          square * (square * (1.0 / 120 - square * (1.0 / 252 - square / 360)) - 1.0 / 12)};
}

// Returns log Gamma(x) for x > 0, and its derivative with respect to log(x).
template <class Real>
GPUBAYES_FN Pair<Real> log_gamma_terms(Real x) {
  const Real shifted = x + 2, log_shifted = log_of_normal(shifted);
  const Pair<Real> remainder = stirling_remainder(shifted);
  return {mul_add(shifted - 0.5, log_shifted, remainder.first + kLogSqrt2Pi - shifted) -
              log(x * (x + 1)),
          x * (log_shifted - 0.5 / shifted + remainder.second - 1 / (x + 1)) - 1};
}

// Returns log(x) - digamma(x), without the cancellation.
template <class Real>
GPUBAYES_FN Real log_less_digamma(Real x) {
  return (1 / x + 1 / (x + 1) - log1p(2 / x)) + (0.5 / (x + 2) - stirling_remainder(x + 2).second);
}

// Returns log Gamma(x + n) - log Gamma(x) for x > 0 and n >= 0, and its derivative with respect to
// log(x). Neither cancels where x is large.
template <class Real>
GPUBAYES_FN Pair<Real> log_rising_terms(Real x, Real n) {
  const Real low = x + 2, high = low + n, log_ratio = log1p(n / low);
  const Pair<Real> below = stirling_remainder(low), above = stirling_remainder(high);
  const Real second = n / (x + 1), shift = log1p(n / x * (1 + second) + second);
  return {
      (low - 0.5) * log_ratio + n * (log_of_normal(high) - 1) + (above.first - below.first) - shift,
      x * (log_ratio + 0.5 * n / (low * high) + (above.second - below.second) +
           second / (high - 1)) +
          n / (x + n)};
}

}  // namespace gpubayes::regression
