// Products and solves with a lower triangular matrix L that is in memory.
//
// A Matrix gives its entries as matrix(i, j). A Vector is a view, with x[i] and x.set(i, value).
#pragma once

#include "gpubayes/linalg/extent.h"

namespace gpubayes {

// Rows are taken in blocks, which share each load of the vector and overlap their sums.
constexpr int kBlockRows = 4;

template <class Real>
struct BlockSums {
  Real of[kBlockRows];
};

// This multiplies the block that starts at row i by x, over the columns [begin, i). Rows past the
// end repeat the last one.
template <class Real, class Matrix, class Vector>
GPUBAYES_FN BlockSums<Real> left_of_block(Matrix matrix, Vector x, int begin, int i, int size) {
  const int last = size - 1;
  const int second = min(i + 1, last), third = min(i + 2, last), fourth = min(i + 3, last);
  Real a = Real(0), b = a, c = a, d = a;
  for (int j = begin; j < i; ++j) {
    const Real value = x[j];
    a = mul_add(matrix(i, j), value, a);
    b = mul_add(matrix(second, j), value, b);
    c = mul_add(matrix(third, j), value, c);
    d = mul_add(matrix(fourth, j), value, d);
  }
  return {{a, b, c, d}};
}

// This replaces x by L x. The entries of x before `begin` are taken to be 0, and are not touched.
template <class Real, class Matrix, class Vector>
GPUBAYES_OUTLINE void multiply_lower(Matrix lower, Vector x, int begin, int size) {
  const int last_block = begin + (size - 1 - begin) / kBlockRows * kBlockRows;
  for (int block = last_block; block >= begin; block -= kBlockRows) {
    const BlockSums<Real> sums = left_of_block<Real>(lower, x, begin, block, size);
    for (int i = min(block + kBlockRows, size) - 1; i >= block; --i) {
      Real sum = sums.of[i - block];
      for (int j = block; j <= i; ++j) sum = mul_add(lower(i, j), x[j], sum);
      x.set(i, sum);
    }
  }
}

// This replaces x by L^-1 x in the same way, and returns the result's sum of squares.
template <class Real, class Matrix, class Vector>
GPUBAYES_OUTLINE Real solve_lower(Matrix lower, Vector x, int begin, int size) {
  Real squares = Real(0);
  for (int block = begin; block < size; block += kBlockRows) {
    const BlockSums<Real> sums = left_of_block<Real>(lower, x, begin, block, size);
    for (int i = block; i < min(block + kBlockRows, size); ++i) {
      Real sum = sums.of[i - block];
      for (int j = block; j < i; ++j) sum = mul_add(lower(i, j), x[j], sum);
      const Real value = (x[i] - sum) / lower(i, i);
      x.set(i, value);
      squares = mul_add(value, value, squares);
    }
  }
  return squares;
}

// This adds the share of L' x that comes from `rows` rows of L, starting at row i, to `result`.
// entry(r, j) is L[i + r, j], and weights[r] is x[i + r]. Call it inside Extent::each_group().
template <int rows, class Size, class Entry, class Real>
GPUBAYES_FN void add_transposed_rows(Size size, int i, Entry entry, const Real* weights,
                                     Real* result) {
  const auto add_column = [&](int j, int first_row) {
    Real sum = result[j];
    repeat<rows>([&](int r) {
      if (r >= first_row) sum = mul_add(entry(r, j), weights[r], sum);
    });
    result[j] = sum;
  };
  size.below(i, [&](int j) { add_column(j, 0); });
  repeat<rows>([&](int c) { add_column(i + c, c); });
}

}  // namespace gpubayes
