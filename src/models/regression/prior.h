// A regression's priors. Log densities are up to a constant, and are of the log of a positive
// parameter, with its Jacobian.
#pragma once

#include <string>
#include <vector>

#include "gpubayes/math/lanes.h"

namespace gpubayes::glm {

// The slope of a log density in the log of a scale. An inexact slope leaves a Hamiltonian move
// exact.
template <class Density>
double central_difference(Density density, double log_value) {
  constexpr double kStep = 5e-4;
  return (density(log_value + kStep) - density(log_value - kStep)) / (2 * kStep);
}

struct Prior {
  // kInverseRoot is exponential in 1 / sqrt(value), times exp(-value / taper).
  enum Kind { kFlat, kNormal, kStudentT, kLaplace, kHorseshoe, kExponential, kInverseRoot };
  static Kind kind_named(const std::string& name);

  Kind kind;
  double location, scale, df;
  double taper = infinity<double>();

  // As the prior of a positive parameter.
  double positive_density(double log_value) const;

  // As a coefficient's prior it is normal, with SD scale * lambda for a local scale lambda.
  bool has_local_scale() const { return kind != kFlat && kind != kNormal; }
  double local_density(double log_local) const;
};

// Piironen and Vehtari's regularised horseshoe, "Sparsity information and regularization in the
// horseshoe and other shrinkage priors", 2017. A coefficient's precision is
// (1 / (global * lambda)^2 + 1 / slab^2) / scale^2.
struct Horseshoe {
  double global_df, global_scale, slab_df, slab_scale;

  double global_density(double log_global) const;
  double slab_density(double log_slab) const;
};

// The prior of the covariance of a group term's `size` columns. The correlations are
// LKJ(regularization).
struct TermPrior {
  int size;
  double regularization;
  // These are of rstanarm's decov(), which applies if there are no `sds`. The variances' shares are
  // Dirichlet(concentration), and their root mean is the family's auxiliary parameter times
  // Gamma(shape, scale).
  double concentration, shape, scale;
  std::vector<Prior> sds;  // independent, one for each column
};

}  // namespace gpubayes::glm
