// The prior of a population of units with k coefficients each. Matrices are column by column.
#pragma once

#include <vector>

namespace gpubayes {

// A unit with regressors z (1, and then its covariates) in component c has coefficients that are
// N(regression_c z, covariance_c). The first `own` columns of the regression are the component's.
// The others are shared by all components.
struct PopulationPrior {
  int k, regressors, own;
  std::vector<double> centre;  // k by regressors: the regression's prior mean

  // covariance ~ inverse Wishart(degrees, scale)
  double degrees;
  std::vector<double> scale;  // k by k

  // The own columns, stacked, have covariance weight^-1 (x) covariance.
  std::vector<double> weight;  // own by own
  // The shared columns, stacked, are normal with this precision.
  std::vector<double> shared_precision;

  std::vector<double> concentration;  // of the Dirichlet for the components' weights
};

}  // namespace gpubayes
