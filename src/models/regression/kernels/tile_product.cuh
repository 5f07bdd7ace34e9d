// TileProduct sums products of 8 by 4 and 4 by 4 matrices in a warp, on the tensor cores where the
// GPU has them for doubles. The second matrix has a column for each chain.
#pragma once

#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

constexpr unsigned kWholeWarp = ~0U;

// A lane gives entry (row(), inner()) of the first matrix and (inner(), right_chain()) of the
// second. Its `value` is row() of the sum for its own chain, as in an interleaved array.
struct TileProduct {
  static constexpr int kInner = 4;

  double value = 0;
  double twin = 0;  // The instruction has eight columns, so each chain fills two.

  __device__ static int row() { return static_cast<int>(threadIdx.x % kWarp / kInner); }
  __device__ static int inner() { return static_cast<int>(threadIdx.x % kInner); }
  __device__ static int right_chain() { return row() / 2; }

  __device__ __forceinline__ void add(double left, double right) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(value), "+d"(twin)
                 : "d"(left), "d"(right));
#else
    for (int m = 0; m < kInner; ++m) {
      value = mul_add(__shfl_sync(kWholeWarp, left, row() * kInner + m),
                      __shfl_sync(kWholeWarp, right, 2 * inner() * kInner + m), value);
    }
#endif
  }
};

}  // namespace gpubayes::regression
