// An observation's slots, and triangular algebra on them.
#pragma once

#include "array/multivariate/batch.h"

namespace gpubayes::multivariate {

template <class Real>
struct Record {
  double* slots;
  Index stride;  // the observations in the batch

  GPUBAYES_FN Real operator[](Index slot) const { return Lanes<Real>::load(slots + slot * stride); }
  GPUBAYES_FN Record from(Index slot) const { return {slots + slot * stride, stride}; }

  // A batch narrower than a pack is not padded, because one observation can be large. The spare
  // lanes read junk, and are not stored.
  GPUBAYES_FN void set(Index slot, Real value) const {
    if (Lanes<Real>::width == 1 || stride >= Lanes<Real>::width) {
      Lanes<Real>::store(slots + slot * stride, value);
    } else {
      double lanes[Lanes<Real>::width];
      Lanes<Real>::store(lanes, value);
      for (Index lane = 0; lane < stride; ++lane) slots[slot * stride + lane] = lanes[lane];
    }
  }
};

// The factor that all observations share.
template <class Real>
struct SharedFactor {
  const double* rows;
  Index k;

  GPUBAYES_FN Real operator()(int i, int j) const { return Real(rows[i * k + j]); }
};

// An observation's own matrix, stored by columns.
template <class Real>
struct OwnMatrix {
  Record<Real> record;
  Index k;

  GPUBAYES_FN Real operator()(int i, int j) const { return record[j * k + i]; }
  GPUBAYES_FN Record<Real> column(int j) const { return record.from(j * k); }
};

// Rows are taken four at a time: they share each load of the vector, and their sums run at once.
constexpr int kRows = 4;

GPUBAYES_FN int fewer(int a, int b) { return a < b ? a : b; }

template <class Real>
struct RowSums {
  Real of[kRows];
};

// Rows i to i + 3 of the matrix times x, over the columns [begin, i). Rows past the last repeat it.
template <class Real, class Matrix>
GPUBAYES_FN RowSums<Real> left_of_block(Matrix matrix, Record<Real> x, int begin, int i, int k) {
  const int second = fewer(i + 1, k - 1), third = fewer(i + 2, k - 1), fourth = fewer(i + 3, k - 1);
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

// x = L x, for an x whose entries before `begin` stand for 0.
template <class Real>
GPUBAYES_OUTLINE void multiply_lower(SharedFactor<Real> lower, Record<Real> x, int begin, int k) {
  for (int block = begin + (k - 1 - begin) / kRows * kRows; block >= begin; block -= kRows) {
    const RowSums<Real> sums = left_of_block(lower, x, begin, block, k);
    for (int i = fewer(block + kRows, k) - 1; i >= block; --i) {
      Real sum = sums.of[i - block];
      for (int j = block; j <= i; ++j) sum = mul_add(lower(i, j), x[j], sum);
      x.set(i, sum);
    }
  }
}

// x = L^-1 x in the same way. Returns the result's sum of squares.
template <class Real, class Matrix>
GPUBAYES_OUTLINE Real solve_lower(Matrix lower, Record<Real> x, int begin, int k) {
  Real squares = Real(0);
  for (int block = begin; block < k; block += kRows) {
    const RowSums<Real> sums = left_of_block(lower, x, begin, block, k);
    for (int i = block; i < fewer(block + kRows, k); ++i) {
      Real sum = sums.of[i - block];
      for (int j = block; j < i; ++j) sum = mul_add(lower(i, j), x[j], sum);
      const Real value = (x[i] - sum) / lower(i, i);
      x.set(i, value);
      squares = mul_add(value, value, squares);
    }
  }
  return squares;
}

}  // namespace gpubayes::multivariate
