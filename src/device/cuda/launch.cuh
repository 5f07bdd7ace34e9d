// Sizes and starts a __global__ function.
#pragma once

#include <map>
#include <mutex>

#include "device/cuda/resources.h"

namespace gpubayes::cuda {

// The block size that fills the current GPU best with a kernel, and how many blocks then fit.
struct Occupancy {
  int blocks, threads;
};

template <class... Arguments>
Occupancy occupancy(void (*kernel)(Arguments...), int max_threads) {
  static std::mutex mutex;
  static std::map<std::pair<int, void (*)(Arguments...)>, Occupancy> known;
  int gpu = 0;
  check(cudaGetDevice(&gpu), "sizing a launch");
  const std::lock_guard<std::mutex> lock(mutex);
  Occupancy& best = known[{gpu, kernel}];
  if (best.threads == 0) {
    check(cudaOccupancyMaxPotentialBlockSize(&best.blocks, &best.threads, kernel, 0, max_threads),
          "sizing a launch");
  }
  return best;
}

template <class... Arguments>
void launch_grid(void (*kernel)(Arguments...), dim3 grid, int threads, cudaStream_t stream,
                 Arguments... arguments) {
  kernel<<<grid, threads, 0, stream>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace gpubayes::cuda
