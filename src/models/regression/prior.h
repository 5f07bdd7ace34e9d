// These are a regression's priors. A log density omits its constant. For a positive parameter it is
// the density of the parameter's log, so it includes the Jacobian.
#pragma once

#include <string>
#include <vector>

#include "gpubayes/math/lanes.h"

namespace gpubayes::regression {

// Returns the derivative of a log density with respect to the log of a scale. An inexact derivative
// leaves a Hamiltonian transition exact.
template <class Density>
double central_difference(Density density, double log_value) {
  // The relative truncation error is about kStep^2 / 6, and rounding stays small even when the
  // density sums a million rows.
  constexpr double kStep = 5e-4;
  return (density(log_value + kStep) - density(log_value - kStep)) / (2 * kStep);
}

struct Prior {
  // The density of kInverseSqrt is exponential in 1 / sqrt(value), times exp(-value / taper).
  enum Kind { kFlat, kNormal, kStudentT, kLaplace, kHorseshoe, kExponential, kInverseSqrt };
  static Kind kind_named(const std::string& name);

  Kind kind;
  double location, scale, df;
  double taper = infinity<double>();

  // Returns the log density when this is the prior of a positive parameter.
  double positive_log_density(double log_value) const;

  // As a coefficient's prior it is a scale mixture of normals, with SD scale * lambda for a local
  // scale lambda.
  bool has_local_scale() const { return kind != kFlat && kind != kNormal; }
  double local_log_density(double log_local) const;
};

// This is the regularised horseshoe of Piironen and Vehtari, "Sparsity information and
// regularization in the horseshoe and other shrinkage priors", 2017. A coefficient's precision is
// (1 / (global * lambda)^2 + 1 / slab^2) / scale^2.
struct Horseshoe {
  double global_df, global_scale, slab_df, slab_scale;

  double global_log_density(double log_global) const;
  double slab_log_density(double log_slab) const;
};

// This is the prior of the covariance of a group term's `size` columns. The correlations are
// LKJ(regularization).
struct TermPrior {
  int size;
  double regularization;
  // These are the arguments of rstanarm's decov(), which applies if `sds` is empty. The variances'
  // shares of their total are Dirichlet(concentration). The square root of their mean is the
  // family's auxiliary parameter times a Gamma(shape, scale) variable.
  double concentration, shape, scale;
  std::vector<Prior> sds;  // These are independent priors, one for each column.
};

}  // namespace gpubayes::regression
