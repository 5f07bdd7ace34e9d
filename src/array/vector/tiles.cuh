// A thread's loads and stores of several elements of a resident vector. The type is tested once for
// them all, so that the loads are in flight together.
#pragma once

#include "array/vector/kernels.h"
#include "gpubayes/linalg/extent.h"

namespace gpubayes::vec {

// A thread has the elements first, first + stride, ... that are before `end`.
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

}  // namespace gpubayes::vec
