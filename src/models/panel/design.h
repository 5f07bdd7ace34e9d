// A design matrix that is coded a batch at a time, so that the whole of it is never in memory.
#pragma once

#include <functional>
#include <vector>

#include "base/index.h"

namespace gpubayes::panel {

// This returns the given rows, column by column. The result lasts until the next call. It calls R,
// so only the main thread may use it.
using Design = std::function<const double*(const std::vector<int>& rows)>;

// A batch has about this many values, which is enough to hide the cost of a call to R.
constexpr Index kDesignBatch = Index{1} << 20;

}  // namespace gpubayes::panel
