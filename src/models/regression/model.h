// A regression's data and priors, as R's regression_model() makes them. The pointers are R's.
#pragma once

#include <vector>

#include "base/settings.h"
#include "mcmc/algebra.h"
#include "mcmc/build.h"
#include "models/regression/kernels/tasks.h"
#include "models/regression/prior.h"

namespace gpubayes::glm {

struct Grouping {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  int levels, width;
  const int* level;  // of each row, from 1
  const double* z;   // rows by width
  // The formula's columns, and a unit upper triangular matrix, or none for the identity. Their
  // product is `z`, so the effects to report are `basis` times the sampler's.
  const double* formula_z;
  arma::mat basis;
  std::vector<TermPrior> blocks;
  std::vector<double> start_sd;
};

// What the host needs of a family's functor.
struct Family {
  static Family named(const std::string& name);

  int index;
  bool has_aux, quadratic;
  int scale_power;
  double (*shared)(double y, double log_aux);
};

struct Model {
  int rows, columns;
  const double* x;                     // the sampler's columns are these less `centre`
  std::vector<double> centre, spread;  // `spread` is a column's typical size
  const double *y, *weights, *offset;  // the last two may be null
  Family family;
  std::vector<double> tally_values, tally_weights;  // of y, for Family::shared
  std::vector<Grouping> groupings;

  std::vector<Prior> coefficient_priors;
  Prior aux_prior;
  Horseshoe horseshoe;
  // Whether the coefficients' Student t priors are used as they are, and not as normals with local
  // scales. That is faster where they are weak. It is never so for a gaussian or a horseshoe.
  bool marginal_t;
  std::vector<double> start;  // the coefficients, and then the log of any auxiliary parameter

  const double* column(int j) const { return x + Index{j} * rows; }
  bool any_prior(Prior::Kind kind) const;
  bool has_local_scales() const;
  bool has_free_slab() const;
  // Whether the coefficients are too many, for the rows, to share one fixed mass matrix.
  bool crowded() const;

  // Rough costs of a round of moves for four chains, on one AVX2 core.
  double passes() const;
  double pass_seconds() const { return 1e-9 * rows * (15 + columns); }
  double round_seconds() const;
};

Placement place(const Model& model, Schedule schedule, const Settings& settings);

}  // namespace gpubayes::glm
