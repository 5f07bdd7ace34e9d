// These are a regression's priors, on the host and in kernels. A log density omits its constant.
// For a positive parameter it is the density of the parameter's log, so it includes the Jacobian.
#pragma once

#include <cmath>
#include <string>

#include "gpubayes/math/lanes.h"

namespace gpubayes::regression {

// A log density's derivative with respect to the log of a scale is a central difference with this
// step. An inexact derivative leaves a Hamiltonian transition exact. The relative truncation error
// is about a sixth of the step's square, and rounding stays small even when the density sums a
// million rows.
constexpr double kDifferenceStep = 5e-4;

GPUBAYES_FN double central_difference(double below, double above) {
  return (above - below) / (2 * kDifferenceStep);
}

GPUBAYES_FN double student_t_log_density(double z, double df) {
  return is_finite(df) ? -(df + 1) / 2 * std::log1p(z * z / df) : -z * z / 2;
}

// This is the density of the square root of an inverse gamma, which is the scale that makes a
// normal into Student's t.
GPUBAYES_FN double inverse_chi_log_density(double log_value, double df) {
  return -df * (log_value + std::expm1(-2 * log_value) / 2);
}

struct Prior {
  // The density of kInverseSqrt is exponential in 1 / sqrt(value), times exp(-value / taper).
  enum Kind { kFlat, kNormal, kStudentT, kLaplace, kHorseshoe, kExponential, kInverseSqrt };
  static Kind kind_named(const std::string& name);

  Kind kind;
  double location, scale, df, taper;

  // Returns the log density when this is the prior of a positive parameter.
  GPUBAYES_OUTLINE double positive_log_density(double log_value) const {
    if (kind == kFlat) return log_value;
    const double value = std::exp(log_value), z = (value - location) / scale;
    if (kind == kInverseSqrt) return -log_value / 2 - 1 / (sqrt(value) * scale) - value / taper;
    if (kind == kExponential) return log_value - z;
    return log_value + student_t_log_density(z, kind == kStudentT ? df : infinity<double>());
  }

  GPUBAYES_FN double positive_gradient(double log_value) const {
    return central_difference(positive_log_density(log_value - kDifferenceStep),
                              positive_log_density(log_value + kDifferenceStep));
  }

  // Returns the log density of a flat, normal or Student t prior, and its derivative.
  GPUBAYES_FN Pair<double> terms(double value) const {
    const double z = (value - location) / scale;
    return {student_t_log_density(z, df), -z * (1 + 1 / df) / (1 + z * z / df) / scale};
  }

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
  bool in_sigmas;  // If so, the global scale's prior is in units of the first auxiliary parameter.

  GPUBAYES_FN bool in_use() const { return global_scale > 0; }
  GPUBAYES_FN bool has_free_slab() const { return in_use() && is_finite(slab_df); }
  GPUBAYES_FN double global_log_density(double log_global) const {
    return log_global + student_t_log_density(std::exp(log_global) / global_scale, global_df);
  }
  GPUBAYES_FN double slab_log_density(double log_slab) const {
    return inverse_chi_log_density(log_slab - std::log(slab_scale), slab_df);
  }
};

}  // namespace gpubayes::regression
