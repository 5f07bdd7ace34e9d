// The light directions end each orbit after a few of their own scales, so trajectories cross a very
// heavy tail only by a slow random walk. A jump is a Metropolis move along such a tail, which
// changes the distance from its centre by a random factor.
#pragma once

#include "models/traced/dynamics.h"
#include "models/traced/tails.h"

namespace gpubayes::traced {

class TailJumps {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  TailJumps() = default;
  // This takes one of each set of tails that lie along one line.
  TailJumps(const std::vector<Tail>& tails, const InverseMass& mass);
  bool empty() const { return lines_.is_empty(); }

  // This moves the current points. No chain may be within a trajectory.
  void jump(CompiledGraph& compiled, const Dynamics& dynamics, Index sweep) const;

  void archive(Archive& archive, arma::uword size);

 private:
  enum Field { kCentre, kScale, kFields };

  arma::mat directions_, gauges_, lines_;  // Each has a column for each line.
};

}  // namespace gpubayes::traced
