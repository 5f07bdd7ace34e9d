// The density that the transport move samples, for one component.
//
// Given its units' coefficients, a population can barely move. So the move holds something else
// fixed. Approximate a unit's log likelihood by b' beta - beta' H beta / 2, with its own anchor b
// and its bin's curvature H. Under a population of mean G z and precision Q, its posterior is then
// normal with precision P = H + Q = R R' and mean m = P^-1 (b + Q G z). The move holds each unit's
// u = R' (beta - m) fixed. Were the approximation exact, u would say nothing about the population.
// The true likelihood is what is evaluated, so a poor approximation costs only speed.
//
// As the population moves, beta is a linear function of the inputs v = (z, b, starting beta), the
// same for a whole bin. So the density needs only sums of products of features.
#pragma once

#include "models/panel/population.h"

namespace gpubayes {

// That approximate posterior, for one bin.
struct Approximation {
  // `linear` times (z, b) is b + Q G z. False if P is not positive definite.
  bool set(const arma::mat& posterior_precision, const arma::mat& linear);
  // The maps from (z, b, x) to u, for beta = `to_beta` x, and from (z, b, u) to beta.
  arma::mat to_score(const arma::mat& to_beta) const;
  arma::mat from_score() const;

  arma::mat root, inverse_root;  // R
  arma::mat mean;                // m, from (z, b)
};

// Given the covariance, lambda is normal with this SD about the terms' log sizes less `centre`.
struct StretchLaw {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  arma::vec centre, sd;
};

// Coordinates: with W the basis, the covariance is W U U' W' for an upper triangular U. A position
// is the moving columns of W^-1 G, and then U, column by column, with its diagonal logged.
//
// A half-t prior leaves the size of a whole term loose, and in U that is a long, narrowing funnel.
// So there the covariance is W A U U' A' W', where A stretches each term's directions by
// exp(lambda). Each lambda is an auxiliary variable, drawn at the start around the term's log size,
// so that U always has about the size for which its mass was learnt. The position ends with the
// exp(lambda), whose density is flat near 0 where that of lambda has a long tail.
class TransportDensity {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // A mixture's shared columns stay where they are.
  TransportDensity(const PriorMatrices& prior, const arma::mat& basis,
                   const arma::mat& inverse_basis, const std::vector<arma::mat>& curvatures,
                   StretchLaw law);

  const arma::mat& basis() const { return basis_; }
  const arma::mat& inverse_basis() const { return inverse_basis_; }
  const StretchLaw& law() const { return law_; }
  arma::uword moving_columns() const { return moving_; }
  arma::uword dimension() const { return moving_ * k_ + k_ * (k_ + 1) / 2 + law_.sd.n_elem; }

  // These return false if the position is beyond what doubles can hold.
  bool start(const Component& component, arma::vec& position, Stream<double>& stream);
  bool move_to(const arma::vec& position);

  // k by inputs: the change in a unit's beta since the start.
  arma::mat map(std::size_t bin) const;
  // The log density, less the log likelihood, at the last position. `moments` has each bin's sums
  // of features by inputs (see panel::Shape), with the gradient taken at that position.
  double evaluate(const std::vector<arma::mat>& moments, arma::vec& gradient) const;
  void write(Component& component) const;

 private:
  // All in the basis.
  struct Bin : Approximation {
    arma::mat curvature;
    arma::mat score, beta;  // u and beta, from the inputs
  };

  bool condition();
  // A, or with a `power` of -1 its inverse.
  arma::mat stretch(double power) const;
  void apply_stretch();
  double add_half_t(const arma::vec& mean_gap, arma::mat& squares, arma::mat& by_regression,
                    arma::vec& by_lambda) const;

  const PriorMatrices* prior_;
  arma::uword k_, moving_;
  arma::mat basis_, inverse_basis_, prior_centre_, prior_scale_, prior_directions_, start_beta_;
  std::vector<Bin> bins_;
  arma::mat inverse_directions_;
  StretchLaw law_;
  arma::vec lambda_;
  // The covariance is root_ root_', for root_ = A U, and precision_root_ is root_^-T.
  arma::mat regression_, upper_, stretch_, root_, precision_root_, precision_;
};

}  // namespace gpubayes
