// Adds weighted outer products to a lower triangle in memory.
#pragma once

#include "models/panel/kernels/vectors.h"

namespace gpubayes::panel {

template <class Real, class Size>
struct OuterProducts {
  VectorOf<Real, Size> vectors[kHeldVectors];
  Real weights[kHeldVectors];
  int held = 0;

  GPUBAYES_FN explicit OuterProducts(Size size) {
    repeat<kHeldVectors>([&](int r) { prepare(size, kFirstHeld + r, vectors[r]); });
  }

  GPUBAYES_FN Real* next() { return vectors[held]; }

  // Takes the vector that was written to next().
  template <class Triangle>
  GPUBAYES_FN void add(Size size, Real weight, const Triangle& sum) {
    weights[held++] = weight;
    if (held == kHeldVectors) flush(size, sum);
  }

  template <class Triangle>
  GPUBAYES_FN void flush(Size size, const Triangle& sum) {
    in_groups<kHeldVectors>(held, [&](auto group, int first) {
      constexpr int kCount = decltype(group)::kCount;
      size.each([&](int i) {
        Real weighted[kCount];
        repeat<kCount>([&](int r) { weighted[r] = weights[first + r] * vectors[first + r][i]; });
        // Loading several entries before storing any lets a GPU wait for them together.
        in_groups<4>(i + 1, [&](auto run, int j) {
          constexpr int kLength = decltype(run)::kCount;
          Real entries[kLength];
          repeat<kLength>([&](int c) {
            entries[c] = sum[triangle(i) + j + c];
            repeat<kCount>(
                [&](int r) { entries[c] = entries[c] + weighted[r] * vectors[first + r][j + c]; });
          });
          repeat<kLength>([&](int c) { sum.set(triangle(i) + j + c, entries[c]); });
        });
      });
    });
    held = 0;
  }
};

}  // namespace gpubayes::panel
