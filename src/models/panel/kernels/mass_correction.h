// Makes a unit's mass matrix follow the population.
//
// Warm-up builds the mass matrix from the unit's curvature and a reference precision Q0. Under a
// half-t prior the precision Q ranges over orders of magnitude, so no one mass matrix suits it all.
// With the bin's curvature H, let H + Q0 = R0 R0' and H + Q = R R'. The correction L = R0 R^-1 is
// lower triangular, and the mass matrix's inverse Cholesky factor S becomes S L. That is exact for
// a unit whose curvature is H. L depends only on the population, which the update holds fixed.
#pragma once

#include "models/panel/kernels/algebra.h"
#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

template <class Tile>
GPUBAYES_FN const typename Tile::Scalar* correction_of(const Tile& tile, int chain, int component) {
  return tile.args.corrections + tile.bin_of(chain, component) * triangle(tile.args.k);
}

// Replaces the gradient by L times it. The rows go from the last, so each reads only old entries.
template <class Tile, class Size, class Real>
GPUBAYES_FN void correct_gradient(const Tile& tile, Size size, int chain, Real* gradient) {
  for (int component = 0; component < tile.args.components; ++component) {
    const ScalarOf<Real>* lower = correction_of(tile, chain, component);
    const MaskOf<Real> members = tile.in_component(chain, component);
    const auto correct_row = [&](int i) {
      const ScalarOf<Real>* row = lower + triangle(i);
      Real sum = Real(row[i]) * gradient[i];
      size.below(i, [&](int j) { sum = mul_add(Real(row[j]), gradient[j], sum); });
      gradient[i] = select(members, sum, gradient[i]);
    };
    if constexpr (Size::kUnrolled) {
      repeat<Size::kCapacity>([&](int back) {
        if (Size::kCapacity - 1 - back < size.size) correct_row(Size::kCapacity - 1 - back);
      });
    } else {
      for (int i = size.size - 1; i >= 0; --i) correct_row(i);
    }
  }
}

// Adds L' move to beta.
template <class Tile, class Size, class Real>
GPUBAYES_FN void add_corrected_move(const Tile& tile, Size size, int chain, const Real* move,
                                    Real* beta) {
  for (int component = 0; component < tile.args.components; ++component) {
    const ScalarOf<Real>* lower = correction_of(tile, chain, component);
    const MaskOf<Real> members = tile.in_component(chain, component);
    size.each_group([&](auto group, int i) {
      constexpr int kRows = decltype(group)::kCount;
      Real masked[kRows];
      repeat<kRows>([&](int r) { masked[r] = select(members, move[i + r], Real(0)); });
      add_transposed_rows<kRows>(
          size, i, [&](int r, int j) { return Real(lower[triangle(i + r) + j]); }, masked, beta);
    });
  }
}

}  // namespace gpubayes::panel
