// A mixture of normal populations of unit-level coefficients, and its conjugate draws.
#pragma once

#include <vector>

#include "mcmc/draws.h"
#include "models/panel/population_prior.h"

namespace gpubayes {

// PopulationPrior, as matrices.
struct PriorMatrices {
  explicit PriorMatrices(const PopulationPrior& prior);

  bool half_t() const { return !directions.empty(); }
  // A scale of the size that the prior expects.
  arma::mat typical_scale() const;
  // Each term's sum of a value for each direction.
  arma::vec by_term(const arma::vec& values) const;
  // The log of each term's SD along its directions, plus a constant.
  arma::vec log_sds(const arma::mat& covariance) const;

  arma::uword k, regressors, own, shared;
  double degrees;
  arma::mat centre, scale, directions, inverse_directions, weight, mean_precision, shared_precision;
  arma::uvec terms;
  arma::vec concentration, term_sizes;
};

// The half-t prior's g_t given a precision, under which they are independent gammas.
struct ScaleFactors {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  // `directions` and `precision` may be in any one basis.
  ScaleFactors(const PriorMatrices& prior, const arma::mat& directions, const arma::mat& precision);

  // What integrating them out leaves of the covariance's log density.
  double log_marginal() const { return -arma::dot(shapes, arma::log(rates)); }
  // The log of each term's harmonic mean SD, plus a constant.
  arma::vec log_sizes() const { return -arma::log(squares) / 2; }
  // The inverse Wishart's scale at those values of g.
  arma::mat scale(const arma::vec& factors) const;

  const PriorMatrices* prior;
  const arma::mat* directions;
  double nu;
  arma::vec squares;  // nu tr(D_t' precision D_t) / 2
  arma::vec shapes, rates;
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

// A random mean near `centre`, and independent coefficients with those SDs. Under a half-t prior
// they are independent along its directions, with its scales as their SDs.
Population starting_population(const PriorMatrices& prior, const arma::vec& centre,
                               const arma::vec& sd, Stream<double>& stream);

// Draws each part of the population from its conditional distribution.
void update_population(Population& population, const PriorMatrices& prior,
                       const std::vector<Moments>& moments, Stream<double>& stream);

// The means, the SDs, and the correlations below the diagonal (column by column) of the whole
// mixture where the covariates are 0. A coefficient with a sign is that sign times exp(beta). Any
// `recoding` then multiplies the coefficients.
constexpr int described_variables(int k) { return 2 * k + k * (k - 1) / 2; }
void describe_population(const Population& population, const std::vector<double>& signs,
                         const arma::mat& recoding, double* values);

}  // namespace gpubayes
