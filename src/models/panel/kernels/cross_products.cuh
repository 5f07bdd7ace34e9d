// Launches CrossProductKernel on the GPU, with a block for each submatrix of each piece.
#pragma once

#include "device/cuda/launch.cuh"
#include "models/panel/kernels/cross_products.h"

namespace gpubayes::panel {

constexpr int kSumThreads = CrossProductKernel<float>::kShape.block_threads;

// The order of additions is fixed, so a seed gives the same draws on every run.
template <class Scalar>
__global__ void __launch_bounds__(kSumThreads) sum_submatrices(CrossProductKernel<Scalar> kernel) {
  // The extra column spreads each row's start over the banks of shared memory.
  __shared__ Scalar by_thread[kSubmatrixSize][kSumThreads + 1];
  const int submatrix = blockIdx.x % kernel.submatrices, group = blockIdx.x / kernel.submatrices;
  const int chunk = blockIdx.y, chain = group / kernel.components;
  Feature<Scalar> left[kSubmatrixSide], right[kSubmatrixSide];
  find_features<kWarp>(kernel, chain, kernel.corners[submatrix], left, right);
  Scalar sums[kSubmatrixSize] = {};
  add_cross_products<Scalar, kWarp, kSubmatrixSide, kSubmatrixSide>(
      kernel, chain, group % kernel.components, left, right,
      kernel.chunk_tiles[chunk] + threadIdx.x / kWarp, kernel.chunk_tiles[chunk + 1],
      kSumThreads / kWarp, threadIdx.x % kWarp, sums);
#pragma unroll
  for (int i = 0; i < kSubmatrixSize; ++i) by_thread[i][threadIdx.x] = sums[i];
  __syncthreads();
  if (threadIdx.x >= kSubmatrixSize) return;
  double totals[4] = {};  // Four chains of additions run at the same time.
#pragma unroll 16
  for (int t = 0; t < kSumThreads; ++t) totals[t % 4] += by_thread[threadIdx.x][t];
  kernel.sums[kernel.sums_at(group, chunk, submatrix) + threadIdx.x] =
      (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

template <class Scalar>
void launch_pieces(const CrossProductKernel<Scalar>& kernel, cuda::Stream stream) {
  const dim3 grid(kernel.submatrices * kernel.chains * kernel.components, kernel.chunks);
  cuda::launch_grid(&sum_submatrices<Scalar>, grid, kSumThreads, stream, kernel);
}

}  // namespace gpubayes::panel
