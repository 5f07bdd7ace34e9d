// The prior of a population of units with k coefficients each. Matrices are column by column.
#pragma once

#include <vector>

namespace gpubayes::panel {

// A unit with regressors z (1, and then its covariates) in component c has coefficients that are
// N(regression_c z, covariance_c). The first `own` columns of the regression are the component's.
// The others are shared by all components.
struct PopulationPrior {
  int k, regressors, own;
  std::vector<double> centre;  // k by regressors: the regression's prior mean

  // covariance ~ inverse Wishart(degrees, scale), unless there are `directions`. Then the scale is
  // nu times the sum of g_t D_t D_t', where nu = degrees - k + 1, D_t is term t's directions and
  // each g_t is chi-squared with one degree of freedom. That makes the SD along a direction half-t
  // with nu degrees of freedom (Huang and Wand, 2013). There `scale` is tiny: the density is
  // multiplied by exp(-tr(scale precision) / 2), which keeps the precision within range.
  double degrees;
  std::vector<double> scale;       // k by k
  std::vector<double> directions;  // k by k, or empty
  std::vector<int> terms;          // of each direction, from 0

  // These terms share a global scale tau. It multiplies their directions and the prior SDs of their
  // means, and tau^2 is scaled inverse chi-squared. A term's directions touch only its own
  // coefficients.
  std::vector<int> global_terms;
  double global_degrees, global_scale;

  // The own columns, stacked, have covariance weight^-1 (x) covariance. With `directions` the
  // weight is 0, and the one own column has `mean_precision` whatever the covariance.
  std::vector<double> weight;          // own by own
  std::vector<double> mean_precision;  // k by k, or empty
  // The shared columns, stacked, are normal with this precision.
  std::vector<double> shared_precision;

  std::vector<double> concentration;  // of the Dirichlet for the components' weights
};

}  // namespace gpubayes::panel
