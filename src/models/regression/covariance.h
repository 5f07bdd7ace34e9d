// The covariance of one level's effects, from unconstrained parameters theta: the log of each SD,
// and then for each block, row by row, the atanh of its canonical partial correlations.
#pragma once

#include <vector>

#include "mcmc/algebra.h"
#include "models/regression/prior.h"

namespace gpubayes::glm {

int count_parameters(const std::vector<TermPrior>& blocks);

// The prior's log density. Adds its slope in theta to `slope`, unless that is null.
double covariance_density(const std::vector<TermPrior>& blocks, const double* theta, double log_aux,
                          double* slope = nullptr);

class Covariance {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  Covariance(const std::vector<TermPrior>& blocks, const double* theta);

  const arma::mat& precision() const { return precision_; }
  // The log of the normal density's constant.
  double log_normaliser() const { return -log_determinant(root_); }
  // The slope in theta of f + levels * log_normaliser(), from f's symmetric slope in the precision.
  arma::vec pull_back(const arma::mat& precision_slope, double levels) const;
  // The SDs and then the correlations of `basis` times the effects, in the order of theta. An empty
  // basis is the identity.
  void describe(const arma::mat& basis, double* values) const;

 private:
  const std::vector<TermPrior>* blocks_;
  arma::vec theta_;
  arma::mat root_, inverse_root_, precision_;
};

}  // namespace gpubayes::glm
