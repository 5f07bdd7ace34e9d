// Hamiltonian Monte Carlo is built as more nodes of the model's graph, so a device runs it as it
// runs the model. The momentum is standard normal, and the factor L of inverse_mass.h turns it into
// a velocity.
#pragma once

#include <array>

#include "models/traced/compiled_graph.h"
#include "models/traced/outcome.h"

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
  // kAcceptReject takes these instead.
  enum FinalControl { kSteps, kDepth };

  // A draw has two statistics. One is its energy. The other packs the rest, since storing takes
  // most of the time of many cheap chains: it is 32 steps + 2 depth + divergent + acceptance / 2.
  static constexpr int kStatistics = 2, kMaxDepth = 15;

  // A divergent trajectory has this in place of its Metropolis ratio.
  static constexpr double kDivergent = -1;

  explicit Dynamics(const Model& model);

  // Between the shared sampler's trajectories these are the same.
  struct Point {
    Value position, gradient, log_density;
  } trial, current;
  // These follow the current position and gradient in memory.
  std::array<Value, Outcome::kCount> outcome;
  Value momentum;
  Value step_factor;           // It is each chain's multiple of the step size.
  Value reported_divergences;  // It is their count at the last report.
  Value reported;              // The log density and the statistics follow it in memory.

  // These locate L's parts in the graph's data.
  Index scales;
  expr::Matrix directions;
  Index excess_scales;

  std::vector<Assignments> assignments;
};

// This moves the chains, and evaluates the model at their new positions.
void set_positions(CompiledGraph& compiled, const Dynamics& dynamics, const arma::mat& positions);

}  // namespace gpubayes::traced
