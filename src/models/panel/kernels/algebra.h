// Products of one unit's vectors and triangular matrices, in every lane at once.
#pragma once

#include "gpubayes/linalg/triangular.h"

namespace gpubayes::panel {

template <class Real, class Size>
GPUBAYES_FN WideOf<Real> half_dot(Size size, const Real* a, const Real* b) {
  WideOf<Real> sum = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { sum = sum + Lanes<Real>::widen(Real(0.5) * a[j] * b[j]); });
  return sum;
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

}  // namespace gpubayes::panel
