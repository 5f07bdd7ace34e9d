// SmoothMoves moves the SD of each smooth's coefficients.
//
// Given the coefficients, that SD can hardly move. So it is drawn with all the coefficients
// integrated out of the likelihood's quadratic approximation, and they follow it with their
// standardised residuals fixed. The true likelihood then accepts or rejects both.
#pragma once

#include "models/regression/coefficients.h"

namespace gpubayes::regression {

class SmoothMoves {
 public:
  SmoothMoves(State& state, Likelihood& likelihood, const Curvature& curvature, int threads);

  void move(Adaptation adaptation);

 private:
  struct Proposal {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
    double log_sd;
    arma::vec change, score_change;  // The second is that of the working gradient.
    double log_correction;           // The log ratio is this plus the change in log likelihood.
  };

  Proposal propose(int smooth, int chain, const arma::mat& gram, const arma::vec& scores) const;

  State* state_;
  Likelihood* likelihood_;
  const Curvature* curvature_;
  int threads_;
};

}  // namespace gpubayes::regression
