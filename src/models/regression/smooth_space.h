// SmoothSpace has the directions in which the smooths' coefficients move.
//
// A smooth's basis is nearly collinear with other columns. So a change c in the basis coefficients
// changes the `followers` by -Kc, which is what least squares would do. In those coordinates the
// curvature is block diagonal, and only the basis's own block depends on the smooths' SDs.
#pragma once

#include "models/regression/mass.h"

namespace gpubayes::regression {

// As a mass matrix it needs every other coefficient to be a follower.
class SmoothSpace final : public MassMatrix {  // NOLINT(bugprone-exception-escape)
 public:
  // `scale` is a typical one of the likelihood.
  SmoothSpace(const State& state, const Curvature& curvature, double scale);

  // Returns the derivatives along the directions, from those by all the coefficients.
  arma::mat project(const arma::mat& gradient) const;
  // Returns the change in all the coefficients.
  arma::mat expand(const arma::mat& change) const;
  // Returns the curvature along the directions, without the basis coefficients' own priors.
  arma::mat curvature_at(double scale) const { return scale * gram + follower_prior_; }

  // This must be called for each chain before the mass matrix is used.
  void factorise(const State& state, int chain);
  arma::mat draw_momentum(Stream<double>* streams) const override;
  arma::mat velocity(const arma::mat& momentum) const override;

  arma::uvec basis, followers;
  arma::mat gram;  // This is that of the likelihood's approximation, along the directions.

 private:
  arma::uword columns_;
  arma::mat slopes_, slopes_transposed_, follower_prior_;  // The first is K.
  SharedMassMatrix follower_mass_;
  std::array<arma::mat, kChains> choleskys_;
};

}  // namespace gpubayes::regression
