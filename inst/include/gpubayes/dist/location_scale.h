// The location-scale families share these functions. They also run in float.
#pragma once

#include "gpubayes/math/tail.h"

namespace gpubayes {

// A number below this is near to losing digits, and one above its reciprocal to overflowing.
template <class Real>
constexpr double near_underflow = is_single<Real> ? 0x1p-120 : 0x1p-1000;

// Returns (x - location) / scale, even where the difference overflows.
template <class Real>
GPUBAYES_FN Real standard_score(Real x, Real location, Real scale) {
  const Real gap = x - location;
  if (!any(!is_finite(gap))) return gap / scale;
  return select(is_finite(gap), gap / scale, 2 * ((Real(0.5) * x - Real(0.5) * location) / scale));
}

}  // namespace gpubayes
