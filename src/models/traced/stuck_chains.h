// This test tells a stuck chain from one in a low but wide mode, by running all chains for a while.
//
// The log of a region's probability is its mean log density plus its entropy. Up to a shared
// constant, that entropy is at most the sum of the logs of the coordinates' SDs, and at least minus
// the sum of the logs of the gradient's (by Stam's and Hadamard's inequalities). A chain is stuck
// only if the upper bound on its probability is negligible beside the lower bound on most other
// chains'.
#pragma once

#include "models/traced/dynamics.h"
#include "models/traced/moments.h"

namespace gpubayes::traced {

// This marks the chains whose log density is too far below the median for them to be in its mode.
arma::urowvec far_below_median(const arma::rowvec& log_densities, int size);

class StuckChainTest {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  static constexpr int kTrajectories = 20;  // The bounds need only rough SDs.

  struct Points {  // NOLINT(bugprone-exception-escape)
    arma::mat positions, gradients, log_densities;
  };

  StuckChainTest(CompiledGraph& compiled, const Dynamics& dynamics);

  // The origin is where the chains were when the test began.
  const Points& origin() const { return origin_; }
  int trajectories() const { return trajectories_; }

  // Call this after each trajectory. It returns whether the test needs another.
  bool record();
  // This gives the chain whose position each chain should take: itself, unless it is stuck.
  arma::uvec replacements(int starts) const;

 private:
  Points read() const;
  void add(const Points& points);
  arma::urowvec density_dips_towards(const arma::uvec& others) const;

  CompiledGraph* compiled_;
  const Dynamics* dynamics_;
  Points origin_;
  Moments positions_, gradients_, log_densities_;
  arma::rowvec highest_;
  int trajectories_ = 0;
};

}  // namespace gpubayes::traced
