// Failures that tests cause on purpose, to show that each one ends in an error and leaks nothing.
#pragma once

#include <atomic>

#include "base/index.h"

namespace gpubayes {

// When this is n > 0, the nth allocation, copy or launch from now fails.
inline std::atomic<Index> fault_countdown{0};

inline bool fault_due() { return fault_countdown > 0 && --fault_countdown == 0; }

// Runs a kernel that ends the GPU's context.
void crash_gpu(int gpu);

}  // namespace gpubayes
