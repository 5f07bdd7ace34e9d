// Generated kernels call these functions. A block has one chain group and one slice of elements.
#pragma once

#include "expr/instructions.h"
#include "expr/operations.h"

namespace gpubayes::expr {

template <int width, int threads>
struct Thread {
  static constexpr int kLanes = threads / width, kWarps = threads / 32;

  const Arguments& arguments;

  // The groups of one slice are neighbours, because they read the same data.
  __device__ int group() const { return blockIdx.x; }
  __device__ int slice() const { return blockIdx.y; }
  __device__ int chain() const { return threadIdx.x % width; }
  __device__ int first(Loop loop) const { return loop.begin(slice()) + threadIdx.x / width; }

  __device__ double& at(Array array, int i) const {
    return (arguments.values(array, group(), width) + chain())[Index{i} * width];
  }
  __device__ double data(Index offset) const { return __ldg(arguments.data + offset); }
  __device__ int index(Index offset) const { return __ldg(arguments.indices + offset); }

  template <class Term>
  __device__ static double sum_terms(int begin, int end, Term term) {
    double sum = 0;
#pragma unroll 8
    for (int k = begin; k < end; ++k) sum += term(k);
    return sum;
  }
  __device__ double segment(Array array, Index table, int i) const {
    return sum_terms(index(table + i), index(table + i + 1),
                     [&](int k) { return at(array, index(table + k)); });
  }
  __device__ double row_dot(Array array, Index table, int rows, int columns, int i) const {
    return sum_terms(0, columns,
                     [&](int j) { return data(table + Index{j} * rows + i) * at(array, j); });
  }
  __device__ double column_dot(Array array, Index table, int rows, int columns, int i) const {
    const int begin = i / columns * kMaxTerms;
    const Index column = table + Index{i % columns} * rows;
    return sum_terms(begin, min(rows, begin + kMaxTerms),
                     [&](int k) { return data(column + k) * at(array, k); });
  }
  __device__ double random(bool normal, int i) const {
    return draw<double>(arguments, normal, group() * width + chain(), i);
  }

  // This stores each chain's sum or maximum over the block.
  template <bool largest>
  __device__ void reduce(Array array, double value) const {
    __shared__ double by_warp[kWarps][width];
    const auto merge = [](double a, double b) { return largest ? max(a, b) : a + b; };
    for (int gap = width; gap < 32; gap *= 2) {
      value = merge(value, __shfl_xor_sync(~0U, value, gap));
    }
    __syncthreads();
    if (threadIdx.x % 32 < width) by_warp[threadIdx.x / 32][chain()] = value;
    __syncthreads();
    if (threadIdx.x >= width) return;
    for (int warp = 1; warp < kWarps; ++warp) value = merge(value, by_warp[warp][chain()]);
    at(array, slice()) = value;
  }
};

}  // namespace gpubayes::expr
