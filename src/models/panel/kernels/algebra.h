// Products of one unit's vectors and triangular matrices, in every lane at once.
#pragma once

#include "gpubayes/linalg/cholesky.h"
#include "gpubayes/linalg/triangular.h"
#include "models/panel/kernels/vectors.h"

namespace gpubayes::panel {

template <class Real, class Size>
GPUBAYES_FN WideOf<Real> half_dot(Size size, const Real* a, const Real* b) {
  WideOf<Real> sum = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { sum = sum + Lanes<Real>::widen(Real(0.5) * a[j] * b[j]); });
  return sum;
}

// Writes the inverse Cholesky factor of the matrix whose lower triangle is entry(i, j).
template <class Real, class Size, class Entry, class Triangle>
GPUBAYES_FN void write_inverse_factor(Size size, Entry entry, const Triangle& inverse_factor) {
  VectorOf<Real, Size> row;
  prepare(size, kTemporary, row);
  inverse_cholesky(size, entry, inverse_factor, row);
}

// Makes both halves of a leapfrog step in one pass over S, the mass matrix's inverse Cholesky
// factor. It adds kick S gradient to the momentum, and then drift S' momentum to the position.
template <class Real, class Size, class Triangle>
GPUBAYES_FN void kick_and_drift(Size size, const Triangle& inverse_factor, const Real* gradient,
                                Real kick, Real drift, Real* momentum, Real* position) {
  size.each_group([&](auto group, int i) {
    constexpr int kRows = decltype(group)::kCount;
    const auto entry = [&](int r, int j) { return inverse_factor[triangle(i + r) + j]; };
    Real product[kRows], velocity[kRows];
    repeat<kRows>([&](int r) { product[r] = Real(0); });
    size.below(i, [&](int j) {
      repeat<kRows>([&](int r) { product[r] = mul_add(entry(r, j), gradient[j], product[r]); });
    });
    repeat<kRows>([&](int r) {
      repeat<kRows>([&](int c) {
        if (c <= r) product[r] = mul_add(entry(r, i + c), gradient[i + c], product[r]);
      });
      momentum[i + r] = mul_add(kick, product[r], momentum[i + r]);
      velocity[r] = drift * momentum[i + r];
    });
    add_transposed_rows<kRows>(size, i, entry, velocity, position);
  });
}

// The matrices below are the same in all lanes, and `lower` is a packed lower triangle L. This adds
// x times the symmetric matrix that has that triangle.
template <class Real, class Size>
GPUBAYES_FN void add_symmetric_product(Size size, const ScalarOf<Real>* lower, const Real* x,
                                       Real* product) {
  size.each_group([&](auto group, int i) {
    constexpr int kRows = decltype(group)::kCount;
    const auto entry = [&](int r, int j) { return Real(lower[triangle(i + r) + j]); };
    Real own[kRows], sums[kRows];
    repeat<kRows>([&](int r) {
      own[r] = x[i + r];
      sums[r] = mul_add(own[r], entry(r, i + r), product[i + r]);
    });
    // An entry below the diagonal also stands for its mirror image.
    const auto add_column = [&](int j, int first_row, Real x_j, Real mirrored) {
      repeat<kRows>([&](int r) {
        if (r < first_row) return;
        const Real value = entry(r, j);
        sums[r] = mul_add(value, x_j, sums[r]);
        mirrored = mul_add(value, own[r], mirrored);
      });
      return mirrored;
    };
    size.below(i, [&](int j) { product[j] = add_column(j, 0, x[j], product[j]); });
    repeat<kRows>([&](int c) { product[i + c] = add_column(i + c, c + 1, own[c], sums[c]); });
  });
}

// Replaces x by L x in the lanes that are `members`. The rows go from the last, so each reads only
// old entries.
template <class Real, class Size>
GPUBAYES_FN void replace_by_product(Size size, const ScalarOf<Real>* lower, MaskOf<Real> members,
                                    Real* x) {
  const auto multiply_row = [&](int i) {
    const ScalarOf<Real>* row = lower + triangle(i);
    Real sum = Real(row[i]) * x[i];
    size.below(i, [&](int j) { sum = mul_add(Real(row[j]), x[j], sum); });
    x[i] = select(members, sum, x[i]);
  };
  if constexpr (Size::kUnrolled) {
    repeat<Size::kCapacity>([&](int back) {
      if (Size::kCapacity - 1 - back < size.size) multiply_row(Size::kCapacity - 1 - back);
    });
  } else {
    for (int i = size.size - 1; i >= 0; --i) multiply_row(i);
  }
}

// Adds L' x to the sum in the lanes that are `members`.
template <class Real, class Size>
GPUBAYES_FN void add_transposed_product(Size size, const ScalarOf<Real>* lower,
                                        MaskOf<Real> members, const Real* x, Real* sum) {
  size.each_group([&](auto group, int i) {
    constexpr int kRows = decltype(group)::kCount;
    Real masked[kRows];
    repeat<kRows>([&](int r) { masked[r] = select(members, x[i + r], Real(0)); });
    add_transposed_rows<kRows>(
        size, i, [&](int r, int j) { return Real(lower[triangle(i + r) + j]); }, masked, sum);
  });
}

}  // namespace gpubayes::panel
