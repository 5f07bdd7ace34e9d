// The transport move of one component of one chain: Hamiltonian Monte Carlo on TransportDensity.
//
// The device evaluates the likelihood between steps, for all chains at once, so the caller drives
// the trajectory: begin(), then leap() and land() for each step, then finish().
#pragma once

#include <optional>

#include "mcmc/archive.h"
#include "mcmc/leapfrog.h"
#include "models/panel/transport_density.h"

namespace gpubayes {

class Transport {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  explicit Transport(const PriorMatrices& prior) : prior_(&prior) {}

  // Warm-up. rebuild() takes its basis from the covariances measured since the last one.
  void measure(const Component& component);
  void rebuild(const std::vector<arma::mat>& curvatures, const std::vector<arma::mat>& moments);
  // How many steps of the size that it has learnt make a whole trajectory.
  int steps_wanted() const;

  // A `gain` above 0 lets the move adapt.
  void begin(const Component& component, const std::vector<arma::mat>& moments, int steps,
             double gain, Stream<double>& stream);
  void leap();
  arma::mat map(std::size_t bin) const;
  void land(const std::vector<arma::mat>& moments);
  // Returns whether the move was accepted, in which case it changes the component.
  bool finish(Component& component);

  // Between trajectories. `curvatures` are those of the last rebuild.
  void archive(Archive& archive, const std::vector<arma::mat>& curvatures);

 private:
  void learn_mass(const arma::vec& gradient_change);
  void watch_sizes(const Component& component);
  StretchLaw learn_stretch(arma::mat& covariance, const arma::mat& curvature, double units);

  std::optional<TransportDensity> density_;
  arma::mat covariance_sum_;
  // Since the last rebuild, each term's sums of 1, its log size, that squared, and that less its
  // log SD.
  arma::mat size_sums_;
  // The mass of a coordinate is `units_` times the square root of their ratio.
  arma::vec gradient_squares_, move_squares_;
  const PriorMatrices* prior_;
  double measured_ = 0;
  double log_angle_ = 0;  // of one step

  // The trajectory. It is not `alive_` once it has failed.
  std::optional<Leapfrog<double>> leapfrog_;
  arma::vec scale_, position_, momentum_, gradient_, move_;
  double units_ = 0, gain_ = 0, uniform_ = 0, start_ = 0, value_ = 0;
  int steps_left_ = 0;
  bool alive_ = false;
};

}  // namespace gpubayes
