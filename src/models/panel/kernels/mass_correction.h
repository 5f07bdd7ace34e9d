// Makes a respondent's mass matrix follow the population.
//
// Warm-up builds the mass from the respondent's curvature and a reference precision Q0. Under a
// half-t prior the precision Q ranges over orders of magnitude, so no one mass suits all of it.
// With the bin's curvature H, let H + Q0 = R0 R0' and H + Q = R R'. The correction L = R0 R^-1 is
// lower triangular, and the whitener S becomes S L. That is exact for a respondent whose curvature
// is H. It depends only on the population, which the move holds fixed.
#pragma once

#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

template <class View>
GPUBAYES_FN const typename View::Scalar* correction_of(const View& view, int chain, int component) {
  const auto& pass = view.pass;
  const Index group = pass.group_bin(chain, component, pass.tile_bins[view.tile]);
  return pass.corrections + group * triangle(pass.k);
}

// Replaces the force by L times it. The rows go from the last, so each reads only old entries.
template <class View, class Size, class Real>
GPUBAYES_FN void correct_force(const View& view, Size size, int chain, Real* force) {
  for (int component = 0; component < view.pass.components; ++component) {
    const ScalarOf<Real>* lower = correction_of(view, chain, component);
    const MaskOf<Real> members = view.in_component(chain, component);
    const auto correct_row = [&](int i) {
      const ScalarOf<Real>* row = lower + triangle(i);
      Real sum = Real(row[i]) * force[i];
      size.below(i, [&](int j) { sum = mul_add(Real(row[j]), force[j], sum); });
      force[i] = select(members, sum, force[i]);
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
template <class View, class Size, class Real>
GPUBAYES_FN void add_corrected_move(const View& view, Size size, int chain, const Real* move,
                                    Real* beta) {
  for (int component = 0; component < view.pass.components; ++component) {
    const ScalarOf<Real>* lower = correction_of(view, chain, component);
    const MaskOf<Real> members = view.in_component(chain, component);
    size.each_group([&](auto group, int i) {
      constexpr int kRows = decltype(group)::kCount;
      Real own[kRows];
      repeat<kRows>([&](int r) { own[r] = select(members, move[i + r], Real(0)); });
      add_transposed_rows<kRows>(
          size, i, [&](int r, int j) { return Real(lower[triangle(i + r) + j]); }, own, beta);
    });
  }
}

}  // namespace gpubayes::panel
