// A regression's priors. Log densities are up to a constant, and are of the log of a positive
// parameter, with its Jacobian.
#pragma once

#include <string>

#include "gpubayes/math/lanes.h"

namespace gpubayes::glm {

struct Prior {
  enum Kind { kFlat, kNormal, kStudentT, kLaplace, kHorseshoe, kExponential };
  static Kind kind_named(const std::string& name);

  Kind kind;
  double location, scale, df;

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

// rstanarm's prior for the covariance of `size` columns. The correlations are LKJ(regularization),
// the variances' shares are Dirichlet(concentration), and their root mean is the family's auxiliary
// parameter times Gamma(shape, scale).
struct Decov {
  int size;
  double regularization, concentration, shape, scale;
};

}  // namespace gpubayes::glm
