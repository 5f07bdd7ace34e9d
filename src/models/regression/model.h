// A Model holds a regression's data and priors, as R's regression_model() makes them. Its pointers
// are into R's memory.
#pragma once

#include <memory>
#include <vector>

#include "mcmc/algebra.h"
#include "models/regression/families/family.h"
#include "models/regression/globals/covariance_prior.h"

namespace gpubayes::regression {

// The threads of a host loop over the rows cost more than they save on fewer rows than this.
constexpr int kMinParallelRows = 10000;

// This is one grouping factor, with the columns of all its terms.
struct Grouping {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  int levels, width;
  const int* level;  // This is each row's level, from 1.
  const double* z;   // This is a matrix of `rows` by `width`.
  // `formula_z` has the formula's columns. `basis` is unit upper triangular, or empty for the
  // identity. Their product is `z`, so the effects to report are `basis` times the sampler's.
  const double* formula_z;
  arma::mat basis;
  CovariancePrior prior;
  std::vector<double> start_sd;
  int predictor;  // The effects are in this one.
  // The levels of a split factor are dealt out among the ranks, with all their rows. Every rank has
  // its own copy of any other factor's effects.
  bool is_split;
  double all_levels;  // This counts those of all ranks.
};

// These are the columns of one linear predictor, whose coefficients are consecutive.
struct PredictorColumns {
  int first, columns;
  const double *x, *offset;  // The offset may be null.
  double unit;  // A change of this size in the predictor matters to a row's likelihood.
};

// These consecutive coefficients of a smooth are normal about 0, with one unknown SD.
struct Smooth {
  int first, columns;
  Prior sd_prior;
};

// This is a fixed factor with treatment contrasts that is stored as level codes, and not as columns
// of the model matrix. The model's first column is then an intercept, and no prior has local
// scales.
struct CodedFactor {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  int levels;
  const int* level;  // This is each row's level, from 1.
  // These levels, from 0, have coefficients, which are reported after the first `position`
  // columns'. The baseline and any redundant level stay at 0.
  std::vector<int> fitted;
  int position;
  // These four have an entry for each level. A share is that of the rows. A level is separated if
  // its likelihood bounds its coefficient on one side only.
  std::vector<Prior> priors;
  arma::vec shares, start;
  std::vector<int> separated;

  // The first column of effects of the grouping factor `nested`, unless that is -1, moves against
  // the levels. Each of its own levels has a parent, from 1, and a multiplier, which is 0 unless
  // all its rows have that parent.
  int nested;
  std::vector<int> parents;
  std::vector<double> multipliers;
  // This has a column of ones, and with nested effects their column times their multipliers.
  const double* z;

  bool has_nested() const { return nested >= 0; }
  int width() const { return has_nested() ? 2 : 1; }
};

struct Model {
  int rows, columns;  // The second counts the coefficients of all the predictors.
  double all_rows;    // This counts those of all ranks. It decides which moves are made.
  std::vector<PredictorColumns> predictors;
  // The sampler subtracts `centre` from the columns. The second is each column's typical size,
  // divided by its predictor's unit.
  std::vector<double> centre, column_scale;
  const double *y, *extra, *weights;  // The last two may be null.
  Family family;
  // These are the distinct responses and their total weights. If the family's aux_term() ignores
  // the response, one entry stands for all rows.
  std::vector<double> distinct_responses, response_weights;
  std::vector<Grouping> groupings;
  std::vector<Smooth> smooths;

  std::vector<Prior> coefficient_priors, aux_priors;
  Horseshoe horseshoe;
  // If this is true, the coefficients' Student t priors are evaluated directly, and not as scale
  // mixtures of normals. That is faster where they are weak. It is never true for a gaussian model
  // or with a horseshoe.
  bool marginal_t;
  // This holds the coefficients, and then the logs of the auxiliary parameters.
  std::vector<double> start;
  std::shared_ptr<const CodedFactor> factor;  // This may be null.

  const double* column(int j) const;
  // Returns one predictor's part of a vector that has the same length for each.
  const double* part_of(const std::vector<double>& values, int predictor) const {
    return values.data() + predictor * (values.size() / predictors.size());
  }
  bool any_prior(Prior::Kind kind) const;
  bool has_local_scales() const;
  // Returns the number of all the factors' covariance parameters. The smooths' log SDs follow them.
  int covariance_thetas() const;
  int thetas() const { return covariance_thetas() + static_cast<int>(smooths.size()); }
  // Returns whether the coefficients are too many, for the number of rows, for all chains to share
  // one fixed mass matrix.
  bool high_dimensional() const;
  // A transport move's mass matrix is fixed, so the coefficients stay out of it when their
  // curvature varies much: in high dimensions, under a horseshoe, and in smooths. A plain model
  // without groups has no need of it.
  bool transports_coefficients() const {
    return (!groupings.empty() || !family.plain) && columns > 0 && !high_dimensional() &&
           !any_prior(Prior::kHorseshoe) && smooths.empty();
  }
};

}  // namespace gpubayes::regression
