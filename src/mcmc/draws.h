// Random draws, accept-reject tests and one-dimensional moves on the host.
#pragma once

#include <cmath>

#include "gpubayes/linalg/draws.h"
#include "mcmc/algebra.h"
#include "mcmc/leapfrog.h"
#include "mcmc/step_size.h"

namespace gpubayes {

inline arma::vec draw_normals(Stream<double>& stream, arma::uword count) {
  arma::vec normals(count, arma::fill::none);
  fill_normals(stream, VectorView<double>{normals.memptr()}, 0, static_cast<int>(count));
  return normals;
}

inline bool accept_reject(double accept_prob, Stream<double>& stream) {
  return stream.uniforms().first < accept_prob;
}

// This makes the Metropolis test of a random-walk proposal, and adapts the proposal's scale.
inline bool accept_and_adapt(double log_ratio, Stream<double>& stream, double& log_scale,
                             StepSizeRule rule, double gain) {
  const double accept_prob = acceptance_probability(log_ratio);
  log_scale = rule.update(log_scale, accept_prob, gain);
  return accept_reject(accept_prob, stream);
}

// This is the slice sampler that steps out by `width` and then shrinks (Neal, "Slice sampling",
// 2003).
template <class LogDensity>
double slice_sample(double x, LogDensity log_density, double width, Stream<double>& stream) {
  // The limits bound the cost on a flat or NaN density. The move stays exact when it reaches them.
  constexpr int kMaxWidths = 16, kMaxShrinks = 64;
  const Pair<double> uniforms = stream.uniforms();
  const double level = log_density(x) + std::log(uniforms.first);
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

// The proposals are logistic, whose tails give some long steps.
template <class LogDensity>
double random_walk_metropolis(double x, LogDensity log_density, double scale, int steps,
                              Stream<double>& stream) {
  double value = log_density(x);
  for (int i = 0; i < steps; ++i) {
    const Pair<double> uniforms = stream.uniforms();
    const double next = x + scale * std::log(uniforms.first / (1 - uniforms.first));
    const double next_value = log_density(next);
    if (std::log(uniforms.second) < next_value - value) {
      x = next;
      value = next_value;
    }
  }
  return x;
}

}  // namespace gpubayes
