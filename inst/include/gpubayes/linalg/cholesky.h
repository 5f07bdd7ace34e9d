// Cholesky factorisation A = L L' of small matrices. `Size` is an Extent.
#pragma once

#include "gpubayes/linalg/extent.h"

namespace gpubayes {

// This computes L row by row, and leaves its storage to the caller. For each j <= i it calls
// finish(i, j, rest), where rest = entry(i, j) - sum over m < j of lower(i, m) lower(j, m).
// finish() must store rest / L[j, j], or sqrt(rest) on the diagonal, where lower() will read it.
template <class Size, class Entry, class Lower, class Finish>
GPUBAYES_FN void cholesky(Size size, Entry entry, Lower lower, Finish finish) {
  // gcc would otherwise leave these bodies out of line, and the factor in memory.
  size.each([&](int i) __attribute__((always_inline)) {
    size.below(
        i + 1, [&](int j) __attribute__((always_inline)) {
          auto rest = entry(i, j);
          size.below(j, [&](int m) { rest = mul_add(-lower(i, m), lower(j, m), rest); });
          finish(i, j, rest);
        });
  });
}

// A factor in a local array, which stays in registers if the extent is unrolled. It holds the
// reciprocals of the diagonal, so that the solves need no division.
template <class Real, class Size>
class CholeskyFactor {
 public:
  // entry(i, j) gives A's lower triangle.
  template <class Entry>
  GPUBAYES_FN CholeskyFactor(Size size, Entry entry) : size_(size), packed_{} {
    cholesky(
        size, entry, [&](int i, int j) { return packed_[triangle(i) + j]; },
        [&](int i, int j, Real rest) {
          packed_[triangle(i) + j] = j == i ? 1 / sqrt(rest) : rest * inverse_diagonal(j);
        });
  }

  GPUBAYES_FN Real inverse_diagonal(int i) const { return packed_[triangle(i) + i]; }

  // This returns L^-1 x.
  template <class Vector>
  GPUBAYES_FN Vector solve_lower(Vector x) const {
    size_.each([&](int i) {
      size_.below(i, [&](int j) { x[i] = mul_add(-packed_[triangle(i) + j], x[j], x[i]); });
      x[i] = x[i] * inverse_diagonal(i);
    });
    return x;
  }

  // This returns L'^-1 x.
  template <class Vector>
  GPUBAYES_FN Vector solve_upper(Vector x) const {
    size_.each([&](int from_end) {
      const int i = size_.size - 1 - from_end;
      x[i] = x[i] * inverse_diagonal(i);
      size_.below(i, [&](int j) { x[j] = mul_add(-packed_[triangle(i) + j], x[i], x[j]); });
    });
    return x;
  }

 private:
  Size size_;
  Real packed_[triangle(Size::kCapacity)];
};

// This writes L^-1 to the packed triangle `inverse`, which has [] and set(). It finds each row of L
// from the rows of L^-1 above it, so it needs room for only one `row` of L.
template <class Real, class Size, class Entry, class Triangle>
GPUBAYES_FN void inverse_cholesky(Size size, Entry entry, const Triangle& inverse, Real* row) {
  // A pivot below this share of its diagonal entry is rounding error, and may not be positive.
  constexpr auto kMinPivot = 16 * FormatOf<Real>::epsilon;
  for (int i = 0; i < size.size; ++i) {
    const Real diagonal = entry(i, i);
    Real pivot = diagonal;
    for (int j = 0; j < i; ++j) row[j] = entry(i, j);
    for (int j = i - 1; j >= 0; --j) {
      Real sum = Real(0);
      for (int m = 0; m <= j; ++m) sum = mul_add(inverse[triangle(j) + m], row[m], sum);
      row[j] = sum;
      pivot = mul_add(-sum, sum, pivot);
    }
    const Real inverse_diagonal = 1 / sqrt(max(pivot, diagonal * Real(kMinPivot)));
    inverse.set(triangle(i) + i, inverse_diagonal);
    for (int j = 0; j < i; ++j) {
      Real sum = Real(0);
      for (int m = j; m < i; ++m) sum = mul_add(row[m], inverse[triangle(m) + j], sum);
      inverse.set(triangle(i) + j, -sum * inverse_diagonal);
    }
  }
}

}  // namespace gpubayes
