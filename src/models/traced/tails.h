// This finds heavy tails in the points of warm-up.
#pragma once

#include "mcmc/algebra.h"

namespace gpubayes::traced {

// Each column is one point. The result is true if some coordinate's marginal density clearly falls
// more slowly than an exponential.
bool has_heavy_tail(const arma::mat& positions, const arma::mat& gradients);

}  // namespace gpubayes::traced
