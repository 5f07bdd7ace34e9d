// Launches a kernel's pieces on the GPU.
#pragma once

#include "device/cuda/launch.cuh"
#include "device/kernel.h"
#include "gpubayes/math/lanes.h"

#define GPUBAYES_INLINE  // nvcc inlines lambdas unasked.

namespace gpubayes::cuda {

// On the GPU, `threads` neighbouring threads do a piece, and each is one lane.
template <int threads>
struct ThreadGroup {
  template <class Scalar>
  using Real = Scalar;

  __device__ static int rank() { return static_cast<int>(threadIdx.x % threads); }
};

// A kernel may specialise this, if its variants need different numbers of registers.
template <class Kernel, class... Variant>
constexpr int kMinBlocks = Kernel::kShape.min_blocks;

template <class Kernel, class... Variant>
__global__ void __launch_bounds__(Kernel::kShape.block_threads, (kMinBlocks<Kernel, Variant...>))
    pieces_kernel(const __grid_constant__ Kernel kernel, Variant... variant) {
  constexpr int kThreads = Kernel::kShape.group_threads;
  constexpr int kGroups = Kernel::kShape.block_threads / kThreads;
  const Index piece = Index{blockIdx.x} * kGroups + threadIdx.x / kThreads;
  if (piece < kernel.pieces()) perform(kernel, ThreadGroup<kThreads>(), piece, variant...);
}

template <class Kernel>
void launch_pieces(const Kernel& kernel, Stream stream) {
  constexpr LaunchShape kShape = Kernel::kShape;
  const Index blocks = divide_up(kernel.pieces(), kShape.block_threads / kShape.group_threads);
  with_variant(kernel, [&](auto... variant) {
    launch_grid(&pieces_kernel<Kernel, decltype(variant)...>, blocks, Kernel::kShape.block_threads,
                stream, kernel, variant...);
  });
}

template <class Kernel>
void launch(const Kernel& kernel, Stream stream) {
  launch_pieces(kernel, stream);
}

}  // namespace gpubayes::cuda

#define GPUBAYES_KERNEL(...) template void cuda::launch(const __VA_ARGS__&, cuda::Stream)
