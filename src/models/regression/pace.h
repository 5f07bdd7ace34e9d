// How many rounds of its moves make one sweep of a quartet.
//
// A small model's hard posterior is cheaply cured by moving more between draws. So the second half
// of warm-up measures the slowest parameter's autocorrelation, and sampling repeats the moves to
// match.
#pragma once

#include "models/regression/state.h"

namespace gpubayes::glm {

class Pace {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  static constexpr int kMostRounds = 16;

  Pace(const Model& model, Index warmup);

  int rounds() const { return rounds_; }
  // Whether the model is small enough that more moves cost little.
  bool cheap() const { return cheap_; }
  // Call after each sweep.
  void watch(Index sweep, const State& state);
  void archive(Archive& archive);

 private:
  static constexpr int kBatches = 10;

  Index batch_, first_;
  bool cheap_;
  int most_, rounds_ = 1;
  arma::mat mean_, squares_;  // of the current batch, by parameter and chain
  arma::mat batch_means_;
};

}  // namespace gpubayes::glm
