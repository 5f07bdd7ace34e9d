// The history holds some of the chains' positions and gradients from the later half of warm-up so
// far.
#pragma once

#include <deque>

#include "models/traced/dynamics.h"

namespace gpubayes::traced {

class History {
 public:
  // Each column is one point.
  struct Points {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
    arma::mat positions, gradients;
  };

  // Call this after each sweep.
  void record(CompiledGraph& compiled, const Dynamics& dynamics, Index sweep);
  void clear() { samples_.clear(); }
  bool empty() const { return samples_.empty(); }

  // This first forgets the earlier half of the sweeps. The history must not be empty.
  // With `weights` for the chains, each one's points are centred and then scaled by its weight.
  Points recent(Index sweep, const arma::rowvec& weights = {});

  void archive(Archive& archive);

  double groups_due = 0;  // It carries the fraction of a chain group that is yet to be recorded.

 private:
  struct Sample : Points {  // NOLINT(bugprone-exception-escape)
    Index sweep;
  };

  arma::mat pooled(arma::mat Points::*part, const arma::rowvec& weights) const;

  std::deque<Sample> samples_;
};

}  // namespace gpubayes::traced
