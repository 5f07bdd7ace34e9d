// A mixture of normal populations of unit-level coefficients, and its conjugate draws.
#pragma once

#include <vector>

#include "mcmc/draws.h"
#include "models/panel/population_prior.h"

namespace gpubayes::panel {

// This is PopulationPrior, as matrices.
struct PriorMatrices {
  explicit PriorMatrices(const PopulationPrior& prior);

  bool half_t() const { return !directions.empty(); }
  // Returns a scale of the size that the prior expects.
  arma::mat typical_scale() const;
  // Returns each term's sum of a value for each direction.
  arma::vec by_term(const arma::vec& values) const;
  // Returns the log of each term's SD along its directions, plus a constant.
  arma::vec log_sds(const arma::mat& covariance) const;
  // Returns `tau` for each term that has the global scale, and 1 for the others.
  arma::vec term_scales(double tau) const;
  arma::mat mean_precision_at(double tau) const;

  arma::uword k, regressors, own, shared;
  double degrees, global_degrees, global_scale;
  arma::mat centre, scale, directions, inverse_directions, frame, weight, mean_precision,
      shared_precision;
  arma::uvec terms, frame_factors, factor_terms, global_terms;
  arma::vec factor_shares, concentration, term_sizes;
};

// Given a precision and the global scale, the half-t prior's factors g_f are independent gammas.
struct ScaleFactors {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  // `frame` and `precision` may be in any one basis.
  ScaleFactors(const PriorMatrices& prior, const arma::mat& frame, const arma::mat& precision,
               double tau);

  // Returns what integrating them out leaves of the covariance's log density, at a fixed tau.
  double log_marginal() const { return -arma::dot(shapes, arma::log(rates)); }
  // Returns each term's log size, which is the log of its harmonic mean SD plus a constant.
  arma::vec log_sizes() const { return -arma::log(term_squares) / 2; }
  // Returns the inverse Wishart's scale at those values of g.
  arma::mat scale(const arma::vec& factors) const;

  const PriorMatrices* prior;
  const arma::mat* frame;
  double nu;
  arma::vec squares;  // nu tr(F_f' precision F_f) / 2
  arma::vec term_squares;
  arma::vec shapes, rates;
};

// NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves may copy, and so throw
struct Component {
  double weight;
  arma::mat regression;  // k by regressors
  arma::mat covariance, precision;
  double tau = 1;  // The prior's global scale is the same in all components.
};

// These are sums over a component's units of z z', beta z' and beta beta', for regressors z.
struct SufficientStatistics {
  arma::mat zz, bz, bb;
};
// NOLINTEND(bugprone-exception-escape)

using Population = std::vector<Component>;

// Returns the lower Cholesky factor of a covariance or a precision, or throws an error for the
// user.
arma::mat cholesky_or_fail(const arma::mat& matrix);

// Returns log(weight) plus half the log determinant of the precision.
double log_constant(const Component& component);

// Returns a random mean near `centre`, and independent coefficients with those SDs. Under a half-t
// prior they are independent along its directions, with its scales as their SDs.
Population starting_population(const PriorMatrices& prior, const arma::vec& centre,
                               const arma::vec& sd, Stream<double>& stream);

// Draws each part of the population from its conditional distribution.
void update_population(Population& population, const PriorMatrices& prior,
                       const std::vector<SufficientStatistics>& statistics, Stream<double>& stream);

}  // namespace gpubayes::panel
