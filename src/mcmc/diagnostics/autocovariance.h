// All autocovariances of long chains, by the fast Fourier transform.
#pragma once

#include <vector>

#include "base/index.h"

namespace gpubayes {

// Returns the sum of products at each lag, over an even number of centred columns.
std::vector<double> sum_lagged_products(const double* centred, Index rows, Index columns);

}  // namespace gpubayes
