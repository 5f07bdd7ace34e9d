#pragma once

#include "kernels/vector/values.h"

namespace gpubayes::vec {

// A radix sort of reals that are not NaN. The scratch has room for as many.
void sort_on_cpu(Span from, Span to, void* scratch, int threads);

}  // namespace gpubayes::vec
