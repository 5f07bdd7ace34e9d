// The Hamiltonian transition on the host, for one chain or for several that step together.
//
// Each column of a matrix is a chain. The caller owns the position and evaluates the density, so it
// can batch the evaluations of many trajectories on a device:
//
//   trajectory.begin(mass, streams, step_size, steps, log_density, gradient);
//   for (int step = 0; step < steps; ++step) {
//     position += trajectory.drift(mass);
//     ... evaluate log_density and gradient at the position ...
//     trajectory.kick(mass, gradient);
//   }
//   accept_prob = acceptance_probability(trajectory.log_ratio(mass, log_density)[chain]);
//   if (trajectory.accepts(chain, accept_prob)) ... keep the position ...
#pragma once

#include "mcmc/draws.h"
#include "mcmc/leapfrog.h"

namespace gpubayes {

class MassMatrix {
 public:
  virtual ~MassMatrix() = default;

  // This draws from N(0, M) with each chain's stream.
  virtual arma::mat draw_momentum(Stream<double>* streams) const = 0;
  // This returns M^-1 momentum.
  virtual arma::mat velocity(const arma::mat& momentum) const = 0;

  // A mass matrix that keeps the momentum in other coordinates overrides these three. `durations`
  // has one entry for each chain.
  virtual arma::rowvec kinetic_energy(const arma::mat& momentum) const {
    return arma::sum(momentum % velocity(momentum), 0) / 2;
  }
  virtual void kick(arma::mat& momentum, const arma::mat& gradient,
                    const arma::rowvec& durations) const {
    momentum += gradient.each_row() % durations;
  }
  virtual arma::mat drift(const arma::mat& momentum, const arma::rowvec& durations) const {
    return velocity(momentum).each_row() % durations;
  }
};

class Trajectory {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // This jitters each chain's step size, draws the momentum and makes the first half kick.
  void begin(const MassMatrix& mass, Stream<double>* streams, double step_size, int steps,
             const arma::rowvec& log_density, const arma::mat& gradient) {
    for (arma::rowvec* row : {&half_kicks_, &drifts_, &uniforms_}) row->set_size(gradient.n_cols);
    for (arma::uword chain = 0; chain < gradient.n_cols; ++chain) {
      const Pair<double> uniforms = streams[chain].uniforms();
      const Leapfrog<double> leapfrog(step_size, uniforms.first);
      half_kicks_[chain] = leapfrog.half_kick;
      drifts_[chain] = leapfrog.drift;
      uniforms_[chain] = uniforms.second;
    }
    steps_left_ = steps;
    momentum_ = mass.draw_momentum(streams);
    initial_log_joint_ = log_density - mass.kinetic_energy(momentum_);
    mass.kick(momentum_, gradient, half_kicks_);
  }

  // This returns the change in position of the next leapfrog step.
  arma::mat drift(const MassMatrix& mass) const { return mass.drift(momentum_, drifts_); }

  // This ends a leapfrog step, and makes the first half kick of the next one if there is one.
  void kick(const MassMatrix& mass, const arma::mat& gradient) {
    mass.kick(momentum_, gradient, (--steps_left_ == 0 ? 1.0 : 2.0) * half_kicks_);
  }

  // This returns the log Metropolis ratios, given the log densities after the last step.
  arma::rowvec log_ratio(const MassMatrix& mass, const arma::rowvec& log_density) const {
    return log_density - mass.kinetic_energy(momentum_) - initial_log_joint_;
  }

  bool accepts(arma::uword chain, double accept_prob) const {
    return uniforms_(chain) < accept_prob;
  }

 private:
  arma::mat momentum_;
  arma::rowvec half_kicks_, drifts_, uniforms_, initial_log_joint_;
  int steps_left_ = 0;
};

}  // namespace gpubayes
