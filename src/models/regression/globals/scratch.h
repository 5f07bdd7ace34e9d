// Scratch is a team's fast memory for one launch: shared memory on the GPU, and stack on the CPU.
#pragma once

#include "models/regression/globals/covariance.h"

namespace gpubayes::regression {

struct Scratch {
  // The terms of the auxiliary parameter are summed in up to this many parts, at each of the three
  // points of a central difference. Together they fill a GPU block.
  static constexpr int kMaxParts = 42, kPoints = 3;

  Covariance covariances[kChains];
  double aux_terms[kChains * kPoints][kMaxParts];
  double accept_probs[kChains];
  bool accepted[kChains];
  double theta[triangle(kMaxWidth)], log_prior;
};

}  // namespace gpubayes::regression
