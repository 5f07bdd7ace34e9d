// The parts of CrossProductKernel that both back ends share.
#pragma once

#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// This says where a feature is in the first tile, and how far it is to the next.
template <class Scalar>
struct Feature {
  const Scalar* first;
  int stride;
};

template <int lanes, class Scalar>
GPUBAYES_FN Feature<Scalar> find_feature(const CrossProductKernel<Scalar>& kernel, int chain,
                                         int feature) {
  const Index state = Index{chain} * kernel.tiles;
  const auto in = [](const Scalar* array, Index index, int size, int j) {
    return Feature<Scalar>{array + (index * size + j) * lanes, size * lanes};
  };
  const int k = kernel.k, j = feature - kernel.regressors;
  if (j < 0) return in(kernel.covariates, 0, kernel.regressors, feature);
  if (j < k) return in(kernel.linear_term, 0, k, j);
  if (j < 2 * k) return in(kernel.current.beta, state, k, j - k);
  if (j < 3 * k) return in(kernel.gradient, state, k, j - 2 * k);
  // This also serves past the last feature, where the sums are ignored.
  return in(kernel.log_likelihood_change, state, 1, 0);
}

// Finds the features of a submatrix's rows and of its columns.
template <int lanes, class Scalar>
GPUBAYES_FN void find_features(const CrossProductKernel<Scalar>& kernel, int chain,
                               Submatrix corner, Feature<Scalar>* left, Feature<Scalar>* right) {
  repeat<kSubmatrixSide>([&](int i) {
    left[i] = find_feature<lanes>(kernel, chain, corner.row + i);
    right[i] = find_feature<lanes>(kernel, chain, corner.column + i);
  });
}

// Adds the tiles begin, begin + step, ... below `end` to sums[rows][columns], lane by lane. Callers
// keep that run short to limit rounding errors, and add up the runs in double.
template <class Real, int lanes, int rows, int columns>
GPUBAYES_FN void add_cross_products(const Arguments<ScalarOf<Real>>& kernel, int chain,
                                    int component, const Feature<ScalarOf<Real>>* left,
                                    const Feature<ScalarOf<Real>>* right, int begin, int end,
                                    int step, int lane, Real* sums) {
  for (int index = begin; index < end; index += step) {
    const auto load = [&](const Feature<ScalarOf<Real>>& feature) {
      return Lanes<Real>::load(feature.first + Index{index} * feature.stride + lane);
    };
    const TileView<Real, lanes> tile{kernel, index, lane};
    const bool is_mixture = kernel.components > 1;
    GPUBAYES_UNROLL
    for (int i = 0; i < rows; ++i) {
      Real value = load(left[i]);
      if (is_mixture) value = select(tile.in_component(chain, component), value, Real(0));
      GPUBAYES_UNROLL
      for (int j = 0; j < columns; ++j) {
        sums[i * columns + j] = mul_add(value, load(right[j]), sums[i * columns + j]);
      }
    }
  }
}

}  // namespace gpubayes::panel
