// How a block's threads share out a resident vector. Precompiled and generated kernels both use it.
#pragma once

#include "array/vector/pass.h"
#include "gpubayes/linalg/extent.h"

namespace gpubayes::vec {

constexpr int kWarpThreads = 32;

// A thread has the elements first, first + stride, ... that are before `end`. Their type is
// tested once for them all, so that the loads are in flight together.
template <int items, int stride>
struct Share {
  Index first, end;

  template <class Body>
  __device__ __forceinline__ void each(Body body) const {
    // Comparing each position in 64 bits would take three times the instructions.
    const auto left = static_cast<int>(max<Index>(min<Index>(end - first, items * stride), 0));
    repeat<items>([&](int k) {
      if (k * stride < left) body(k, first + k * stride);
    });
  }

  // The other values are 0.
  __device__ __forceinline__ void load(Span from, double (&values)[items]) const {
    with_type(from.type, [&](auto kind) {
      using Stored = decltype(kind);
      Stored stored[items] = {};
      each([&](int k, Index i) { stored[k] = static_cast<const Stored*>(from.data)[i]; });
      repeat<items>([&](int k) { values[k] = widen(stored[k]); });
    });
  }

  __device__ __forceinline__ void store(Span to, const double (&values)[items]) const {
    with_type(to.type, [&](auto kind) {
      each([&](int k, Index i) { narrow(values[k], static_cast<decltype(kind)*>(to.data)[i]); });
    });
  }
};

// This calls body(share) for the thread's elements of the block's slice. Their order does not
// depend on `items`, and so neither does a fold's result. A warp has whole groups of draws.
template <int items, class Body>
__device__ __forceinline__ void each_share(Slices slices, Body body) {
  constexpr int kRun = Slices::kStep / kBlockThreads * kWarpThreads;
  const Index end = slices.end(blockIdx.x);
  const Index own = threadIdx.x / kWarpThreads * kRun + threadIdx.x % kWarpThreads;
#pragma unroll 1
  for (Index run = slices.begin(blockIdx.x) + own; run < end; run += Slices::kStep) {
#pragma unroll 1
    for (int done = 0; done < kRun && run + done < end; done += items * kWarpThreads) {
      body(Share<items, kWarpThreads>{run + done, end});
    }
  }
}

// All of a warp's threads call this.
__device__ __forceinline__ void raise_flags(int* found, Flags flags) {
  if (!__any_sync(~0U, flags != 0)) return;
  for (Flags flag = kMadeNan; flag < kFlagSlots; flag *= 2) {
    if (__any_sync(~0U, (flags & flag) != 0) && threadIdx.x % kWarpThreads == 0) found[flag] = 1;
  }
}

template <class F>
__device__ __forceinline__ Accumulator<double> merge_lanes(Accumulator<double> own, int lanes) {
#pragma unroll 1
  for (int gap = 1; gap < lanes; gap *= 2) {
    const auto next = [&](double value) { return __shfl_down_sync(~0U, value, gap); };
    own = Merge<F>()(
        own, {{next(own.state.first), next(own.state.second)}, next(own.missing), next(own.na)});
  }
  return own;
}

// This merges the accumulators of the block's threads, in a fixed order.
template <class F>
__device__ __forceinline__ void merge_block(Accumulator<double> own, Accumulator<double>* to) {
  constexpr int kWarps = kBlockThreads / kWarpThreads;
  __shared__ Accumulator<double> by_warp[kWarps];
  own = merge_lanes<F>(own, kWarpThreads);
  if (threadIdx.x % kWarpThreads == 0) by_warp[threadIdx.x / kWarpThreads] = own;
  __syncthreads();
  if (threadIdx.x >= kWarpThreads) return;
  own = merge_lanes<F>(by_warp[threadIdx.x % kWarps], kWarps);
  if (threadIdx.x == 0) *to = own;
}

}  // namespace gpubayes::vec
