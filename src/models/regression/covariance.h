// Covariance builds the covariance of one level's effects from unconstrained parameters theta.
// These are the log of each SD, and then for each block, row by row, the atanh of its canonical
// partial correlations.
#pragma once

#include <vector>

#include "mcmc/algebra.h"
#include "models/regression/prior.h"

namespace gpubayes::regression {

int count_parameters(const std::vector<TermPrior>& blocks);

// Returns the prior's log density, and adds its gradient to `gradient` unless that is null.
double covariance_log_density(const std::vector<TermPrior>& blocks, const double* theta,
                              double log_aux, double* gradient = nullptr);

class Covariance {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  Covariance(const std::vector<TermPrior>& blocks, const double* theta);

  const arma::mat& precision() const { return precision_; }
  // Returns the log of the normal density's normalising factor, without its powers of 2 pi.
  double log_normaliser() const { return -log_determinant(cholesky_); }
  // Returns the gradient of f + levels * log_normaliser() with respect to theta, given the
  // symmetric gradient of f with respect to the precision.
  arma::vec backpropagate(const arma::mat& precision_gradient, double levels) const;
  // Writes the SDs and then the correlations of `basis` times the effects, in the order of theta.
  // An empty basis is the identity.
  void write_sds_and_correlations(const arma::mat& basis, double* values) const;

 private:
  const std::vector<TermPrior>* blocks_;
  arma::vec theta_;
  arma::mat cholesky_, inverse_cholesky_, precision_;
};

}  // namespace gpubayes::regression
