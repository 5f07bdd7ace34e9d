// Sizes and starts a __global__ function.
#pragma once

#include <map>
#include <mutex>

#include "device/cuda/resources.h"

namespace gpubayes::cuda {

constexpr const char* kSizing = "sizing a launch";

// Returns find(gpu) for the current GPU, which is called only once for each kernel and GPU.
template <class Function, class Find>
auto once_per_gpu(Function* kernel, Find find) {
  static std::mutex mutex;
  static std::map<std::pair<int, Function*>, decltype(find(0))> known;
  int gpu = 0;
  check(cudaGetDevice(&gpu), kSizing);
  const std::lock_guard<std::mutex> lock(mutex);
  const auto found = known.find({gpu, kernel});
  return (found != known.end() ? found : known.emplace(std::pair(gpu, kernel), find(gpu)).first)
      ->second;
}

// The block size that fills the current GPU best with a kernel, and how many blocks then fit.
struct Occupancy {
  int blocks, threads;
};

template <class... Arguments>
Occupancy occupancy(void (*kernel)(Arguments...), int max_threads) {
  return once_per_gpu(kernel, [&](int /*gpu*/) {
    Occupancy best{};
    check(cudaOccupancyMaxPotentialBlockSize(&best.blocks, &best.threads, kernel, 0, max_threads),
          kSizing);
    return best;
  });
}

// Lets a kernel have as much dynamic shared memory as the current GPU allows, and returns that.
template <class... Arguments>
int max_shared_bytes(void (*kernel)(Arguments...)) {
  return once_per_gpu(kernel, [&](int gpu) {
    int limit = 0;
    cudaFuncAttributes attributes;
    check(cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu), kSizing);
    check(cudaFuncGetAttributes(&attributes, kernel), kSizing);
    limit -= static_cast<int>(attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
          kSizing);
    return limit;
  });
}

template <class... Arguments>
void launch_with_shared(void (*kernel)(Arguments...), dim3 grid, int threads,
                        std::size_t shared_bytes, cudaStream_t stream, Arguments... arguments) {
  kernel<<<grid, threads, shared_bytes, stream>>>(arguments...);
  check(cudaGetLastError(), "launching a kernel");
}

template <class... Arguments>
void launch_grid(void (*kernel)(Arguments...), dim3 grid, int threads, cudaStream_t stream,
                 Arguments... arguments) {
  launch_with_shared(kernel, grid, threads, 0, stream, arguments...);
}

// All the blocks run at once, and so may wait for each other. They must fit on the GPU together.
template <class Argument>
void launch_together(void (*kernel)(Argument), int blocks, int threads, cudaStream_t stream,
                     Argument argument) {
  void* arguments[] = {&argument};
  check(cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments, 0, stream),
        "launching a kernel");
}

}  // namespace gpubayes::cuda
