#include "models/regression/model.h"

#include <algorithm>

namespace gpubayes::regression {

const double* Model::column(int j) const {
  const PredictorColumns* own = predictors.data();
  while (j >= own->first + own->columns) ++own;
  return own->x + Index{j - own->first} * rows;
}

bool Model::any_prior(Prior::Kind kind) const {
  return std::any_of(coefficient_priors.begin(), coefficient_priors.end(),
                     [&](const Prior& prior) { return prior.kind == kind; });
}

bool Model::has_local_scales() const {
  return (any_prior(Prior::kStudentT) && !marginal_t) || any_prior(Prior::kLaplace) ||
         any_prior(Prior::kHorseshoe);
}

int Model::covariance_thetas() const {
  return groupings.empty()
             ? 0
             : groupings.back().prior.first_parameter + groupings.back().prior.parameters;
}

bool Model::high_dimensional() const {
  // With fewer rows for each coefficient than this, the curvature varies too much between states. A
  // handful of coefficients mix well regardless.
  constexpr double kMinRowsPerColumn = 4;
  constexpr int kFewColumns = 8;
  // A gaussian model's rows may have been reduced, so its weights count them.
  const double observations = family.quadratic ? response_weights[0] : all_rows;
  return columns > all_rows ||
         (columns > kFewColumns && kMinRowsPerColumn * columns > observations);
}

}  // namespace gpubayes::regression
