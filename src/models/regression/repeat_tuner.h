// RepeatTuner chooses how many times a sweep repeats its moves.
//
// When a small model mixes slowly, more moves between draws are a cheap cure. So the second half of
// warm-up estimates the autocorrelation time of the slowest parameter by batch means, and sampling
// repeats the moves to match.
#pragma once

#include "models/regression/state.h"

namespace gpubayes::regression {

class RepeatTuner {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // Tick::stream() has four bits for the repetition.
  static constexpr int kMaxRepetitions = 16;

  // Returns whether the model is small enough that extra moves cost little.
  static bool cheap(const Model& model) { return affordable(model) >= 2; }
  static int affordable(const Model& model);

  // It observes the second half of the first `sweeps`, and chooses at most `most` repetitions.
  RepeatTuner(Index sweeps, int most);

  int repetitions() const { return repetitions_; }
  // This must be called after each sweep.
  void observe(Index sweep, const State& state);
  void archive(Archive& archive);

 private:
  // Ten batches in each of four chains give the variance of the means to about a quarter.
  static constexpr int kBatches = 10;

  Index batch_length_, first_sweep_;
  int max_repetitions_, repetitions_ = 1;
  // These cover the current batch, with a row for each parameter and a column for each chain.
  arma::mat mean_, squares_;
  arma::mat batch_means_;
};

}  // namespace gpubayes::regression
