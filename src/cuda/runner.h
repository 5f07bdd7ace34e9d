#pragma once

#include <memory>

#include "cuda/resources.h"
#include "graph/program.h"

namespace gpubayes::cuda {

// Compiles the programs, unless this process or the cache has them.
std::unique_ptr<graph::Runner> make_runner(const std::vector<graph::Program>& programs,
                                           graph::Layout layout, const graph::KernelCache& cache,
                                           int gpu, cudaStream_t queue);

}  // namespace gpubayes::cuda
