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
