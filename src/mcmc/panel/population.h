// A mixture of normal populations of unit-level coefficients, and its conjugate draws.
#pragma once

#include <vector>

#include "mcmc/draws.h"
#include "mcmc/panel/population_prior.h"

namespace gpubayes {

// PopulationPrior, as matrices.
struct PriorMatrices {
  explicit PriorMatrices(const PopulationPrior& prior);

  arma::uword k, regressors, own, shared;
  double degrees;
  arma::mat centre, scale, weight, shared_precision;
  arma::vec concentration;
};

// NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves may copy, and so throw
struct Component {
  double weight;
  arma::mat regression;  // k by regressors
  arma::mat covariance, precision;
};

// Sums over a component's units of z z', beta z' and beta beta', for regressors z.
struct Moments {
  arma::mat zz, bz, bb;
};
// NOLINTEND(bugprone-exception-escape)

using Population = std::vector<Component>;

// The lower Cholesky factor of a covariance or a precision, or an error for the user.
arma::mat factorise(const arma::mat& matrix);

// log(weight) plus half the log determinant of the precision.
double log_scale(const Component& component);

// Independent coefficients with those SDs, around a random mean near `centre`.
Population starting_population(const PriorMatrices& prior, const arma::vec& centre,
                               const arma::vec& sd, Stream<double>& stream);

// Draws each part of the population from its conditional distribution.
void update_population(Population& population, const PriorMatrices& prior,
                       const std::vector<Moments>& moments, Stream<double>& stream);

// The means, the SDs, and the correlations below the diagonal (column by column) of the whole
// mixture where the covariates are 0. A coefficient with a sign is that sign times exp(beta).
constexpr int described_variables(int k) { return 2 * k + k * (k - 1) / 2; }
void describe_population(const Population& population, const std::vector<double>& signs,
                         double* values);

}  // namespace gpubayes
