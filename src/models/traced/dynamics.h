// Hamiltonian Monte Carlo is built as more nodes of the model's graph, so a device runs it as it
// runs the model. The momentum is standard normal, and the factor L of inverse_mass.h turns it into
// a velocity.
#pragma once

#include "models/traced/compiled_graph.h"

namespace gpubayes::traced {

// `position` is a state that holds the unconstrained parameters. `reported` has the values to keep.
struct Model {
  Value position, log_density, reported;
};

struct Dynamics {
  // These index `assignments`. The leapfrog programs make a kick and then a drift.
  enum Program {
    kEvaluate,  // It computes the trial's log density and gradient.
    kGradient,  // It computes only the gradient.
    kDrawMomentum,
    kLeapfrog,  // It uses only L's diagonal scales.
    kLowRankLeapfrog,
    kAcceptReject,
    kReport,
  };
  // The kick and the drift are multiples of the step size.
  enum Control { kStepSize, kKick, kDrift };

  // A divergent trajectory has this in place of its Metropolis ratio.
  static constexpr double kDivergent = -1;

  explicit Dynamics(const Model& model);

  // Between trajectories these are the same.
  struct Point {
    Value position, gradient, log_density;
  } trial, current;
  Value step_factor;       // It is each chain's multiple of the step size.
  Value metropolis_ratio;  // It is that of the last trajectory.
  Value divergences, reported;

  // These locate L's parts in the graph's data.
  Index scales;
  expr::Matrix directions;
  Index excess_scales;

  std::vector<Assignments> assignments;
};

// This moves the chains, and evaluates the model at their new positions.
void set_positions(CompiledGraph& compiled, const Dynamics& dynamics, const arma::mat& positions);

}  // namespace gpubayes::traced
