// SmoothMoves moves the SD of each smooth's coefficients.
//
// Given the coefficients, that SD can hardly move. So it is drawn with those of a SmoothSpace
// integrated out of the likelihood's quadratic approximation, and they follow it with their
// standardised residuals fixed. The true likelihood then accepts or rejects both.
#pragma once

#include "models/regression/coefficients.h"

namespace gpubayes::regression {

class SmoothMoves {
 public:
  SmoothMoves(State& state, Likelihood& likelihood, int threads)
      : state_(&state), likelihood_(&likelihood), threads_(threads) {}

  void move(const SmoothSpace& space, Adaptation adaptation);

 private:
  struct Proposal {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
    double log_sd;
    arma::vec change, score_change;  // The second is that of the working scores.
    double log_correction;           // The log ratio is this plus the change in log likelihood.
  };

  // `scores` are the working scores along the space's directions.
  Proposal propose(const SmoothSpace& space, int smooth, int chain, const arma::vec& scores) const;

  State* state_;
  Likelihood* likelihood_;
  int threads_;
};

}  // namespace gpubayes::regression
