// These functions compute cross products of a design's centred columns, on the host.
#pragma once

#include <vector>

#include "mcmc/algebra.h"

namespace gpubayes::regression {

struct Columns {
  int rows, columns;
  const double *x, *centre, *weights;  // Null weights stand for all ones.
};

// Returns those rows, centred and multiplied by the square roots of their weights.
arma::mat weighted_rows(const Columns& design, int begin, int end);

// Returns X'WX for the centred columns. The result does not depend on the number of threads.
arma::mat weighted_gram(const Columns& design, int threads);

}  // namespace gpubayes::regression
