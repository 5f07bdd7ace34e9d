// One normal population of unit-level coefficients, under its conjugate prior.
#pragma once

#include <vector>

#include "gpubayes/random/stream.h"

namespace gpubayes {

// covariance ~ inverse Wishart(degrees, scale); mean ~ N(centre, covariance / weight).
struct PopulationPrior {
  std::vector<double> centre;
  double weight, degrees;
  std::vector<double> scale;  // k by k
};

// Sums over `units` units of r and r r' (k by k), where r is a unit's coefficients minus the
// population's current mean.
struct Moments {
  double units;
  std::vector<double> first, second;
};

class Population {
 public:
  // Starts with independent coefficients of those SDs, around a random mean.
  Population(const std::vector<double>& sd, Stream<double> stream);

  // Draws the mean and covariance from their joint conditional distribution.
  void update(const PopulationPrior& prior, const Moments& moments, Stream<double> stream);

  const std::vector<double>& mean() const { return mean_; }
  double precision(int i, int j) const { return precision_[i + j * mean_.size()]; }

  // The means, the SDs, and the correlations below the diagonal, column by column.
  static int variables(int k) { return 2 * k + k * (k - 1) / 2; }
  void read_variables(double* values) const;

 private:
  std::vector<double> mean_, covariance_, precision_;
};

}  // namespace gpubayes
