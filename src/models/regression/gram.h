// Cross products of a design's centred columns, on the host.
#pragma once

#include <vector>

#include "mcmc/algebra.h"

namespace gpubayes::glm {

struct Columns {
  int rows, columns;
  const double *x, *centre, *weights;  // null weights are all ones
};

// Those rows, centred, and times the roots of their weights.
arma::mat weighted_rows(const Columns& design, int begin, int end);

// The same for any number of threads.
arma::mat weighted_gram(const Columns& design, int threads);

}  // namespace gpubayes::glm
