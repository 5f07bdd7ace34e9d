// Loops over a short vector whose length is known only at run time. Up to a small capacity they are
// unrolled, which lets the GPU keep the vector in registers.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes {

// Symmetric and triangular matrices hold their lower triangle, row by row.
GPUBAYES_FN constexpr int triangle(int rows) { return rows * (rows + 1) / 2; }

// This calls body(j) for j < count, unrolled.
template <int count, class Body>
GPUBAYES_FN void repeat(Body body) {
  GPUBAYES_UNROLL
  for (int j = 0; j < count; ++j) body(j);
}

template <int count>
struct Group {
  static constexpr int kCount = count;
};

// This covers [0, count) by calls of body(Group<n>(), first), with n = `most` while that fits and
// then n = 1.
template <int most, class Body>
GPUBAYES_FN void in_groups(int count, Body body) {
  int first = 0;
  if constexpr (most > 1) {
    for (; first + most <= count; first += most) body(Group<most>(), first);
  }
  for (; first < count; ++first) body(Group<1>(), first);
}

// If the loops are unrolled, `size` is one of the four values up to `capacity`.
template <int capacity, bool unrolled>
struct Extent {
  static constexpr int kCapacity = capacity;
  static constexpr bool kUnrolled = unrolled;
  // This many rows of a matrix share each load and store of a vector that is in memory.
  static constexpr int kRows = unrolled ? 1 : 4;
  int size;

  // This sets the entries that each() may skip, as a compiler cannot see that they are never read.
  template <class Real>
  GPUBAYES_FN void clear_spare(Real* vector) const {
    if constexpr (unrolled)
      vector[capacity - 3] = vector[capacity - 2] = vector[capacity - 1] = Real(0);
  }

  // This calls body(j) for j < size.
  template <class Body>
  GPUBAYES_FN void each(Body body) const {
    if constexpr (unrolled) {
      GPUBAYES_UNROLL
      for (int j = 0; j < capacity; ++j) {
        if (j <= capacity - 4 || j < size) body(j);
      }
    } else {
      for (int j = 0; j < size; ++j) body(j);
    }
  }

  // This applies in_groups() to the rows of a square matrix.
  template <class Body>
  GPUBAYES_FN void each_group(Body body) const {
    if constexpr (unrolled) {
      each([&](int i) { body(Group<1>(), i); });
    } else {
      in_groups<kRows>(size, body);
    }
  }

  // This calls body(j) for j < end, inside each() or each_group().
  template <class Body>
  GPUBAYES_FN void below(int end, Body body) const {
    if constexpr (unrolled) {
      GPUBAYES_UNROLL
      for (int j = 0; j < capacity; ++j) {
        if (j < end) body(j);
      }
    } else {
      for (int j = 0; j < end; ++j) body(j);
    }
  }
};

// This extent is for vectors in memory, whose length has no limit.
using AnyExtent = Extent<0, false>;

// This calls body(extent) with the smallest unrolled extent up to `max_unrolled` that holds `size`,
// or else with a rolled one of capacity `limit`.
template <int max_unrolled, int limit, int capacity = 4, class Body>
void with_extent(int size, Body body) {
  if constexpr (capacity > max_unrolled) {
    body(Extent<limit, false>{size});
  } else if (size <= capacity) {
    body(Extent<capacity, true>{size});
  } else {
    with_extent<max_unrolled, limit, capacity + 4>(size, body);
  }
}

}  // namespace gpubayes
