// Loops over a short vector whose length is known only at run time. Up to a small capacity they are
// unrolled, which lets the GPU keep the vector in registers.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes {

// Symmetric and triangular matrices hold their lower triangle, row by row.
GPUBAYES_FN constexpr int triangle(int rows) { return rows * (rows + 1) / 2; }

// body(j) for j < count, unrolled
template <int count, class Body>
GPUBAYES_FN void repeat(Body body) {
  GPUBAYES_UNROLL
  for (int j = 0; j < count; ++j) body(j);
}

template <int count>
struct Group {
  static constexpr int kCount = count;
};

// body(Group<n>(), first) for groups that cover [0, count): of `most` while they fit, and then
// of 1.
template <int most, class Body>
GPUBAYES_FN void in_groups(int count, Body body) {
  int first = 0;
  if constexpr (most > 1) {
    for (; first + most <= count; first += most) body(Group<most>(), first);
  }
  for (; first < count; ++first) body(Group<1>(), first);
}

// If unrolled, `size` is one of the four values up to `capacity`.
template <int capacity, bool unrolled>
struct Extent {
  static constexpr int kCapacity = capacity;
  static constexpr bool kUnrolled = unrolled;
  // The rows of a matrix to take at a time. A vector in memory is loaded and stored once for them.
  static constexpr int kRows = unrolled ? 1 : 4;
  int size;

  // Sets the entries that each() may skip, which a compiler cannot see are never read.
  template <class Real>
  GPUBAYES_FN void clear_spare(Real* vector) const {
    if constexpr (unrolled)
      vector[capacity - 3] = vector[capacity - 2] = vector[capacity - 1] = Real(0);
  }

  // body(j) for j < size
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

  // in_groups() of the rows of a square matrix
  template <class Body>
  GPUBAYES_FN void each_group(Body body) const {
    if constexpr (unrolled) {
      each([&](int i) { body(Group<1>(), i); });
    } else {
      in_groups<kRows>(size, body);
    }
  }

  // body(j) for j < end, inside each() or each_group()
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

// Calls body(extent) with the smallest unrolled extent up to `most_unrolled` that holds `size`, or
// else with a rolled one of capacity `limit`.
template <int most_unrolled, int limit, int capacity = 4, class Body>
void with_extent(int size, Body body) {
  if constexpr (capacity > most_unrolled) {
    body(Extent<limit, false>{size});
  } else if (size <= capacity) {
    body(Extent<capacity, true>{size});
  } else {
    with_extent<most_unrolled, limit, capacity + 4>(size, body);
  }
}

}  // namespace gpubayes
