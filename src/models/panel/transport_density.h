// The density that the transport move samples, for one component. docs/samplers.md derives it.
//
// Given its units' coefficients, a population can barely move. So the move holds something else
// fixed. Approximate a unit's log likelihood by b' beta - beta' H beta / 2, with its own linear
// term b and its bin's curvature H. Under a population of mean G z and precision Q, its posterior
// is then normal with precision P = H + Q = R R' and mean m = P^-1 (b + Q G z). The move holds each
// unit's standardised residual u = R' (beta - m) fixed. Were the approximation exact, u would say
// nothing about the population. The true likelihood is what is evaluated, so a poor approximation
// costs only speed.
//
// As the population moves, beta is a linear function of the inputs v = (z, b, starting beta), the
// same for a whole bin. So the density needs only the cross-products of the features.
#pragma once

#include "models/panel/population.h"

namespace gpubayes::panel {

// This is that normal posterior, for one bin.
struct ApproximatePosterior {
  // `linear` times (z, b) is b + Q G z. This returns false if P is not positive definite.
  bool set(const arma::mat& posterior_precision, const arma::mat& linear);
  // These return the maps from (z, b, x) to u, for beta = `to_beta` x, and from (z, b, u) to beta.
  arma::mat to_standardised(const arma::mat& to_beta) const;
  arma::mat from_standardised() const;

  arma::mat factor, inverse_factor;  // R
  arma::mat mean;                    // This maps (z, b) to m.
};

// Given the covariance, lambda is normal with this SD about the terms' log sizes less `centre`.
struct LambdaConditional {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  arma::vec centre, sd;
};

// With W the basis, the covariance is W U U' W' for an upper triangular U. A position
// is the moving columns of W^-1 G, and then U, column by column, with its diagonal logged.
//
// A half-t prior leaves the size of a whole term loose, and in U that is a long, narrowing funnel.
// So there the covariance is W A U U' A' W', where A scales each term's directions by
// exp(lambda). Each lambda is an auxiliary variable, drawn at the start around the term's log size,
// so that U always has about the size for which its mass was learnt. The position ends with the
// exp(lambda), whose density is flat near 0 where that of lambda has a long tail.
class TransportDensity {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // A mixture's shared columns stay where they are.
  TransportDensity(const PriorMatrices& prior, const arma::mat& basis,
                   const arma::mat& inverse_basis, const std::vector<arma::mat>& curvatures,
                   LambdaConditional conditional);

  const arma::mat& basis() const { return basis_; }
  const arma::mat& inverse_basis() const { return inverse_basis_; }
  const LambdaConditional& conditional() const { return conditional_; }
  arma::uword moving_columns() const { return moving_; }
  arma::uword dimension() const {
    return moving_ * k_ + k_ * (k_ + 1) / 2 + conditional_.sd.n_elem;
  }

  // These return false if the position is beyond what doubles can hold.
  bool start(const Component& component, arma::vec& position, Stream<double>& stream);
  bool move_to(const arma::vec& position);

  // Returns the map, k by inputs, to the change in a unit's beta since the start.
  arma::mat map(std::size_t bin) const;
  // Returns the log density, less the log likelihood, at the last position. `cross_products` has
  // each bin's sums of features by inputs (see Dimensions), with the gradient taken at that
  // position.
  double evaluate(const std::vector<arma::mat>& cross_products, arma::vec& gradient) const;
  void write(Component& component) const;

 private:
  // All of these are in the basis.
  struct Bin : ApproximatePosterior {
    arma::mat curvature;
    arma::mat standardised, beta;  // These map the inputs to u and to beta.
  };

  bool set_posteriors();
  // Returns A, or with a `power` of -1 its inverse.
  arma::mat scaling(double power) const;
  void apply_scaling();
  double add_half_t(const arma::vec& mean_gap, arma::mat& squares, arma::mat& by_regression,
                    arma::vec& by_lambda) const;

  const PriorMatrices* prior_;
  arma::uword k_, moving_;
  arma::mat basis_, inverse_basis_, prior_centre_, prior_scale_, prior_directions_, prior_frame_,
      start_beta_;
  std::vector<Bin> bins_;
  arma::mat inverse_directions_;
  LambdaConditional conditional_;
  arma::vec lambda_;
  double tau_ = 1;  // The move holds the global scale fixed.
  // The covariance is C C' for the factor C = A U, and the precision's factor is C^-T.
  arma::mat regression_, upper_, scaling_, covariance_factor_, precision_factor_, precision_;
};

}  // namespace gpubayes::panel
