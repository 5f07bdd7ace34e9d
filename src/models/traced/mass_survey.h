// Tells a stuck chain from one in a mode that is low but wide, by following all chains for a while.
//
// The log of a region's mass is its mean log density plus its entropy. But for a shared constant,
// that entropy is at most the sum of the logs of the coordinates' SDs, and at least minus the sum
// of the logs of the gradient's (by Stam's and Hadamard's inequalities). A chain is stuck only if
// the upper bound on its mass is negligible beside the lower bound on most other chains'.
#pragma once

#include "models/traced/dynamics.h"

namespace gpubayes::hmc {

// Which chains have a log density so far below the median that they cannot be in its region.
arma::urowvec far_below_median(const arma::rowvec& log_densities, int size);

class MassSurvey {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  struct Points {  // NOLINT(bugprone-exception-escape)
    arma::mat positions, gradients, log_densities;
  };

  MassSurvey(Machine& machine, const Dynamics& dynamics);

  // Where the chains were when it began.
  const Points& origin() const { return origin_; }
  int trajectories() const { return trajectories_; }

  // Call after each trajectory. Gives whether it needs another.
  bool record();
  // For each chain, the one whose place it should take: itself, unless it is stuck.
  arma::uvec replacements(int starts) const;

 private:
  // Welford's running means and sums of squared deviations, element by element.
  struct Moments {  // NOLINT(bugprone-exception-escape)
    explicit Moments(const arma::mat& first);
    void add(const arma::mat& values);
    double sd(arma::uword row, arma::uword chain) const;

    arma::mat means, squares;
    double count = 1;
  };

  Points read() const;
  arma::urowvec behind_valley(const arma::uvec& others) const;

  Machine* machine_;
  const Dynamics* dynamics_;
  Points origin_;
  Moments positions_, gradients_, log_densities_;
  arma::rowvec highest_;
  int trajectories_ = 0;
};

}  // namespace gpubayes::hmc
