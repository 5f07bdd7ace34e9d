// A design matrix that is coded a batch at a time, so that the whole of it is never in memory.
#pragma once

#include <functional>
#include <vector>

#include "gpubayes/math/lanes.h"

namespace gpubayes {

// Gives those rows, column by column. The result lasts until the next call. It calls R, so only the
// main thread may use it.
using Design = std::function<const double*(const std::vector<int>& rows)>;

constexpr Index kDesignBatch = Index{1} << 20;  // values

}  // namespace gpubayes
