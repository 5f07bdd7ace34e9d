// The slice sampler, on the host and in kernels.
#pragma once

#include "gpubayes/random/stream.h"

namespace gpubayes {

// The interval steps out by `width` and then shrinks (Neal, "Slice sampling", 2003).
template <class LogDensity>
GPUBAYES_FN double slice_sample(double x, LogDensity log_density, double width,
                                Stream<double>& stream) {
  // The limits bound the cost on a flat or NaN density. The move stays exact when it reaches them.
  constexpr int kMaxWidths = 16, kMaxShrinks = 64;
  const Pair<double> uniforms = stream.uniforms();
  const double level = log_density(x) + log(uniforms.first);
  double low = x - width * uniforms.second, high = low + width;
  int down = static_cast<int>(kMaxWidths * stream.uniforms().first), up = kMaxWidths - 1 - down;
  for (; down > 0 && log_density(low) > level; --down) low -= width;
  for (; up > 0 && log_density(high) > level; --up) high += width;
  for (int attempt = 0; attempt < kMaxShrinks; ++attempt) {
    const double next = low + (high - low) * stream.uniforms().first;
    if (log_density(next) > level) return next;
    (next < x ? low : high) = next;
  }
  return x;
}

}  // namespace gpubayes
