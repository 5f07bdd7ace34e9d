// Hamiltonian Monte Carlo as more nodes of the model's graph, so that a device runs it as it
// runs the model. The momentum is standard normal, and metric.h's L turns it into a velocity.
#pragma once

#include "models/traced/machine.h"

namespace gpubayes::hmc {

// The log density of the unconstrained `position`, a state, and the values to keep.
struct Model {
  Value position, log_density, reported;
};

struct Dynamics {
  enum Program {
    kEvaluate,    // the trial's log density and gradient
    kGradient,    // the gradient alone
    kLaunch,      // a new momentum
    kLeap,        // a kick and then a drift, with a diagonal L
    kTiltedLeap,  // the same with all of L
    kLand,        // accepts or refuses the trial
    kReport,
  };
  enum Control { kStep, kKick, kDrift };

  explicit Dynamics(const Model& model);

  // Between trajectories these are the same.
  struct Point {
    Value position, gradient, log_density;
  } trial, current;
  Value step_factor;  // each chain's multiple of the step
  Value chance;       // the Metropolis ratio of the last trajectory, or -1 if it diverged
  Value divergences, reported;

  // L's parts in the graph's data.
  Index scales;
  graph::Matrix directions;
  Index stretches;

  Recipes recipes;
};

// Moves the chains to those positions.
void put_chains(Machine& machine, const Dynamics& dynamics, const arma::mat& positions);

}  // namespace gpubayes::hmc
