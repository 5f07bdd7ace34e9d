// Random draws and one-dimensional moves on the host.
#pragma once

#include <cmath>

#include "gpubayes/random/stream.h"
#include "mcmc/algebra.h"

namespace gpubayes {

inline arma::vec draw_normals(Stream<double>& stream, arma::uword count) {
  arma::vec z(count + 1);
  for (arma::uword i = 0; i < count; i += 2) {
    const Pair<double> pair = stream.normals();
    z[i] = pair.first;
    z[i + 1] = pair.second;
  }
  return z.head(count);
}

inline bool accepts(double log_ratio, Stream<double>& stream) {
  return std::isfinite(log_ratio) && std::log(stream.uniforms().first) < log_ratio;
}

// Neal's slice sampler, "Slice sampling", 2003: steps out by `width`, and then shrinks.
template <class LogDensity>
double slice_sample(double x, LogDensity log_density, double width, Stream<double>& stream) {
  constexpr int kMostSteps = 16, kMostTries = 64;
  const Pair<double> uniforms = stream.uniforms();
  const double height = log_density(x) + std::log(uniforms.first);
  double low = x - width * uniforms.second, high = low + width;
  int down = static_cast<int>(kMostSteps * stream.uniforms().first), up = kMostSteps - 1 - down;
  for (; down > 0 && log_density(low) > height; --down) low -= width;
  for (; up > 0 && log_density(high) > height; --up) high += width;
  for (int attempt = 0; attempt < kMostTries; ++attempt) {
    const double next = low + (high - low) * stream.uniforms().first;
    if (log_density(next) > height) return next;
    (next < x ? low : high) = next;
  }
  return x;
}

// A few steps of random-walk Metropolis. The steps are logistic, so some are long.
template <class LogDensity>
double walk(double x, LogDensity log_density, double step, int steps, Stream<double>& stream) {
  double value = log_density(x);
  for (int i = 0; i < steps; ++i) {
    const Pair<double> uniforms = stream.uniforms();
    const double next = x + step * std::log(uniforms.first / (1 - uniforms.first));
    const double next_value = log_density(next);
    if (std::log(uniforms.second) < next_value - value) {
      x = next;
      value = next_value;
    }
  }
  return x;
}

}  // namespace gpubayes
