// Launches PopulationKernel on the GPU, with a block for each piece.
#pragma once

#include "device/cuda/launch.cuh"
#include "mcmc/dense/gpu_team.cuh"
#include "models/panel/population/stages.h"

namespace gpubayes::panel {

__global__ void __launch_bounds__(cuda::DenseTeam::kThreads)
    population_kernel(const __grid_constant__ PopulationKernel kernel, Index shared_size) {
  extern __shared__ double shared_memory[];
  run_stages(kernel, cuda::DenseTeam(), blockIdx.x, shared_memory, shared_size);
}

// Each operation waits for the one before it, so the time is mostly the latency of memory. Shared
// memory therefore takes as many whole parts of a piece's memory as fit.
inline void launch_pieces(const PopulationKernel& kernel, cuda::Stream stream) {
  const Index room = cuda::max_shared_bytes(&population_kernel) / sizeof(double);
  Index size = 0;
  for (const Index end : {kernel.elimination_size, kernel.elimination_size + kernel.scratch_size,
                          kernel.memory_size()}) {
    if (end <= room) size = end;
  }
  cuda::launch_with_shared(&population_kernel, kernel.pieces(), cuda::DenseTeam::kThreads,
                           size * sizeof(double), stream, kernel, size);
}

}  // namespace gpubayes::panel
