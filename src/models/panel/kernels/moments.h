// Sums, over a component's units, of products of their features (see Shape).
#pragma once

#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// Where a feature is in the first tile, and how far it is to the next.
template <class Scalar>
struct Feature {
  const Scalar* first;
  int stride;
};

template <int lanes, class Scalar>
GPUBAYES_FN Feature<Scalar> find_feature(const Pass<Scalar>& pass, int chain, int feature) {
  const Index state = Index{chain} * pass.tiles;
  const auto in = [](const Scalar* array, Index index, int size, int j) {
    return Feature<Scalar>{array + (index * size + j) * lanes, size * lanes};
  };
  const int k = pass.k, j = feature - pass.regressors;
  if (j < 0) return in(pass.covariates, 0, pass.regressors, feature);
  if (j < k) return in(pass.anchor, 0, k, j);
  if (j < 2 * k) return in(pass.current.beta, state, k, j - k);
  if (j < 3 * k) return in(pass.summed_gradient, state, k, j - 2 * k);
  return in(pass.change, state, 1, 0);  // also past the end, where the sums are ignored
}

// Adds the tiles begin, begin + step, ... below `end` to sums[rows][columns], lane by lane. Callers
// keep that run short, and go on in double.
template <class Real, int lanes, int rows, int columns>
GPUBAYES_FN void add_moments(const Pass<ScalarOf<Real>>& pass, int chain, int component,
                             const Feature<ScalarOf<Real>>* left,
                             const Feature<ScalarOf<Real>>* right, int begin, int end, int step,
                             int lane, Real* sums) {
  for (int tile = begin; tile < end; tile += step) {
    const auto load = [&](const Feature<ScalarOf<Real>>& feature) {
      return Lanes<Real>::load(feature.first + Index{tile} * feature.stride + lane);
    };
    const Tile<Real, lanes> view{pass, tile, lane};
    const bool mixed = pass.components > 1;
    GPUBAYES_UNROLL
    for (int i = 0; i < rows; ++i) {
      Real value = load(left[i]);
      if (mixed) value = select(view.in_component(chain, component), value, Real(0));
      GPUBAYES_UNROLL
      for (int j = 0; j < columns; ++j) {
        sums[i * columns + j] = mul_add(value, load(right[j]), sums[i * columns + j]);
      }
    }
  }
}

}  // namespace gpubayes::panel
