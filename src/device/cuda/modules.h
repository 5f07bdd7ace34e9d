// Loads and launches kernels that are compiled at run time.
#pragma once

#include "device/gpu.h"

namespace gpubayes::cuda {

// Compiles the source, unless this process or the cache has its binary.
std::vector<CompiledKernel> load_kernels(const std::string& source,
                                         const std::vector<std::string>& names,
                                         const KernelCache& cache, int gpu);

void launch_compiled(const CompiledKernel& kernel, Grid grid, const void* argument, Stream stream);

}  // namespace gpubayes::cuda
