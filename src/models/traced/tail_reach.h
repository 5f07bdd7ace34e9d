// This checks that the draws go as far into the heaviest tails as so many draws should.
#pragma once

#include "models/traced/dynamics.h"
#include "models/traced/tails.h"

namespace gpubayes::traced {

class TailReach {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  TailReach() = default;
  explicit TailReach(const std::vector<Tail>& tails);
  // Call this after each sweep that follows warm-up.
  void add(CompiledGraph& compiled, const Dynamics& dynamics);
  bool empty() const { return tails_.is_empty(); }
  bool falls_short() const;

  void archive(Archive& archive, arma::uword size);

 private:
  // The first four are a Tail's. Then come the farthest distance so far, the force there, and the
  // number of points beyond the start.
  enum Field { kCentre, kShare, kStart, kIndex, kFarthest, kForce, kBeyond, kFields };

  // This estimates the largest probability that lies beyond the farthest point of a tail, from the
  // probabilities beyond their starts.
  double unreached(const arma::rowvec& shares) const;

  arma::mat directions_, gauges_, tails_;  // Each has a column for each tail.
  double count_ = 0;
};

}  // namespace gpubayes::traced
