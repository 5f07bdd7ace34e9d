// This measures how fast some values of the first few chains change from sweep to sweep.
#pragma once

#include "models/traced/compiled_graph.h"
#include "models/traced/moments.h"

namespace gpubayes::traced {

// This is how many chain groups have the first few chains.
int watched_groups(const CompiledGraph& compiled);

class Mixing {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // Call this after each sweep.
  void add(CompiledGraph& compiled, std::initializer_list<Value> states);
  double sweeps() const { return moments_.count; }

  // This is the first value's variance, in the median chain.
  double typical_variance() const;
  // This is the least ratio of a value's mean squared jump to its variance within the chains. It is
  // 2 for independent draws.
  // Each chain has a weight, and the values before the `first` are left out.
  double slowest_jump_ratio(const arma::rowvec& weights, arma::uword first) const;

  void archive(Archive& archive, arma::uword values);

 private:
  Moments moments_;
  arma::mat last_, squared_jumps_;
};

}  // namespace gpubayes::traced
