// Scratch is a team's fast memory for one launch: shared memory on the GPU, and stack on the CPU.
#pragma once

#include "models/regression/globals/covariance.h"

namespace gpubayes::regression {

struct Scratch {
  // The tallied terms are summed in up to this many parts. The first auxiliary parameter's priors
  // are taken at the three points of a central difference.
  static constexpr int kMaxParts = 61, kPoints = 3;

  Covariance covariances[kChains];
  Pair<double> tallied_terms[kChains][kMaxParts];
  double aux_priors[kChains][kPoints];
  double accept_probs[kChains];
  bool accepted[kChains];
  double theta[triangle(kMaxWidth)], log_prior;
};

}  // namespace gpubayes::regression
