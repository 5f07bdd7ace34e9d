// A thread's loads and stores of several elements of a resident vector. The type is tested once for
// them all, so that the loads are in flight together.
#pragma once

#include "kernels/extent.h"
#include "kernels/vector/tasks.h"

namespace gpubayes::cuda {

constexpr int kTileThreads = 256;

// The elements first, first + stride, ... that are before `end`.
template <int items, int stride>
struct Share {
  Index first, end;

  template <class Body>
  __device__ __forceinline__ void each(Body body) const {
    repeat<items>([&](int k) {
      if (first + k * stride < end) body(k, first + k * stride);
    });
  }

  // The other values are 0.
  __device__ __forceinline__ void load(vec::Span from, double (&values)[items]) const {
    vec::with_type(from.type, [&](auto kind) {
      using Stored = decltype(kind);
      Stored stored[items] = {};
      each([&](int k, Index i) { stored[k] = static_cast<const Stored*>(from.data)[i]; });
      repeat<items>([&](int k) { values[k] = vec::widen(stored[k]); });
    });
  }

  __device__ __forceinline__ void store(vec::Span to, const double (&values)[items]) const {
    vec::with_type(to.type, [&](auto kind) {
      each([&](int k, Index i) {
        vec::narrow(values[k], static_cast<decltype(kind)*>(to.data)[i]);
      });
    });
  }
};

}  // namespace gpubayes::cuda
