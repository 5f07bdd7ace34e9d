// The transport move of one component of one chain, which is Hamiltonian Monte Carlo on
// TransportDensity.
//
// The device evaluates the likelihood between steps, for all chains at once, so the caller drives
// the trajectory: begin(), then drift() and kick() for each step, then finish().
#pragma once

#include <optional>

#include "mcmc/archive.h"
#include "mcmc/hamiltonian.h"
#include "models/panel/transport_density.h"

namespace gpubayes::panel {

class TransportMove {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  explicit TransportMove(const PriorMatrices& prior) : prior_(&prior) {}

  // These are for warm-up. end_window() sets the basis from the window's mean covariance.
  void add_to_window(const Component& component);
  void end_window(const std::vector<arma::mat>& curvatures,
                  const std::vector<arma::mat>& cross_products);
  // Returns how many steps of the adapted size make a whole trajectory.
  int steps_needed() const;

  // A `gain` above 0 lets the move adapt.
  void begin(const Component& component, const std::vector<arma::mat>& cross_products, int steps,
             double gain, Stream<double>& stream);
  void drift();
  // Returns the map from the inputs of a unit in that bin to its change in beta.
  arma::mat map(std::size_t bin) const;
  void kick(const std::vector<arma::mat>& cross_products);
  // Returns whether the move was accepted, in which case it changes the component.
  bool finish(Component& component);

  // This is called between trajectories. `curvatures` are those of the last window.
  void archive(Archive& archive, const std::vector<arma::mat>& curvatures);

 private:
  void adapt_mass(const arma::vec& gradient_change);
  void add_log_sizes(const Component& component);
  LambdaConditional adapt_lambda_conditional(arma::mat& covariance, const arma::mat& curvature,
                                             double units);

  std::optional<TransportDensity> density_;
  arma::mat covariance_sum_;
  // These are each term's sums over the window of 1, its log size, that squared, and that less its
  // log SD.
  arma::mat size_sums_;
  // The mass of a coordinate is `units_` times the square root of their ratio.
  arma::vec gradient_squares_, drift_squares_;
  const PriorMatrices* prior_;
  double window_states_ = 0;
  double log_step_size_ = 0;

  // These describe the present trajectory.
  Trajectory trajectory_;
  DiagonalMass mass_;
  arma::vec position_, gradient_, last_drift_;
  double units_ = 0, gain_ = 0, log_density_ = 0;
  bool failed_ = true;
};

}  // namespace gpubayes::panel
