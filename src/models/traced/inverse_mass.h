// The inverse mass matrix is S = L L', with L = diag(scales) (I + U diag(excess_scales) U'). The
// orthonormal columns of U are the `directions`.
//
// It solves S Cov(gradient) S = Cov(position): on the diagonal, and then within a subspace. For a
// normal target that gives the covariance exactly, even from points that are not yet a sample of
// it (arXiv:2603.18845).
#pragma once

#include "mcmc/algebra.h"

namespace gpubayes::traced {

// Subspace iteration gives an orthonormal basis near the points' leading principal components.
arma::mat leading_directions(const arma::mat& points, arma::uword count);

struct InverseMass {
  // This is the number of directions, for that many parameters.
  static int rank(int size);

  // The first estimate comes from the gradients at the starts.
  explicit InverseMass(const arma::mat& gradients);
  // Each column is one point. A scale that the points do not determine keeps its value.
  void fit(arma::mat positions, arma::mat gradients);

  // This shrinks the centred points whose gradients are far larger than most.
  void temper_steep_points(arma::mat& positions, arma::mat& gradients) const;
  // This turns points into L^-1 position and L' gradient.
  void whiten(arma::mat& positions, arma::mat& gradients) const;
  // These multiply by L^-1, by L and by L'^-1.
  arma::mat whitened(arma::mat positions) const;
  arma::mat direction_of(arma::mat whitened) const;
  arma::mat gauge_of(arma::mat whitened) const;

  arma::vec scales, excess_scales;
  arma::mat directions;
  double max_sd = 1;     // It is the largest SD of L^-1 position in any direction.
  double second_sd = 1;  // It is the largest at right angles to that one.
};

}  // namespace gpubayes::traced
