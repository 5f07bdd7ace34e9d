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

// Returns null if the component needs no correction.
template <class Tile>
GPUBAYES_FN const typename Tile::Scalar* correction_of(const Tile& tile, int chain, int component) {
  if (tile.args.corrections == nullptr) return nullptr;
  const auto* lower =
      tile.args.corrections + tile.bin_of(chain, component) * tile.args.correction_size();
  return lower[triangle(tile.args.k)] > 0 ? lower : nullptr;
}

template <class Tile>
GPUBAYES_FN bool is_corrected(const Tile& tile, int chain) {
  bool corrected = false;
  for (int component = 0; component < tile.args.components; ++component) {
    corrected = corrected || correction_of(tile, chain, component) != nullptr;
  }
  return corrected;
}

// Replaces the gradient by L times it.
template <class Tile, class Size, class Real>
GPUBAYES_FN void correct_gradient(const Tile& tile, Size size, int chain, Real* gradient) {
  for (int component = 0; component < tile.args.components; ++component) {
    const ScalarOf<Real>* lower = correction_of(tile, chain, component);
    if (lower == nullptr) continue;
    replace_by_product(size, lower, tile.in_component(chain, component), gradient);
  }
}

// Adds L' move to beta.
template <class Tile, class Size, class Real>
GPUBAYES_FN void add_corrected_move(const Tile& tile, Size size, int chain, const Real* move,
                                    Real* beta) {
  for (int component = 0; component < tile.args.components; ++component) {
    const ScalarOf<Real>* lower = correction_of(tile, chain, component);
    const MaskOf<Real> members = tile.in_component(chain, component);
    if (lower == nullptr) {
      size.each([&](int j) { beta[j] = beta[j] + select(members, move[j], Real(0)); });
      continue;
    }
    add_transposed_product(size, lower, members, move, beta);
  }
}

}  // namespace gpubayes::panel
