// The inverse mass S = L L', with L = diag(scales) (I + U diag(stretches) U') and U orthonormal.
//
// It solves S Cov(gradient) S = Cov(position): on the diagonal, and then within a subspace. For a
// normal target that gives the covariance exactly, even from points that are not yet a sample of
// it (arXiv:2603.18845).
#pragma once

#include "mcmc/algebra.h"

namespace gpubayes::hmc {

struct Metric {
  // The columns of U, for that many parameters.
  static int rank(int size);

  // From gradients alone, before anything has moved.
  explicit Metric(const arma::mat& gradients);
  // Each column is one point. What they say nothing of is left as it is.
  void fit(arma::mat positions, arma::mat gradients);

  bool tilted() const { return arma::any(stretches != 0); }

  arma::vec scales, stretches;
  arma::mat directions;
  double widest = 1;  // the largest SD of L^-1 position in any direction
};

}  // namespace gpubayes::hmc
