// The population's density at a unit's coefficients.
#pragma once

#include "models/panel/kernels/algebra.h"
#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// Let r be beta less the component's mean for this unit, and Q the component's precision. This adds
// Q r to `product` in the lanes that are `members`. It returns r' product / 2 if `with_value` is
// set.
template <class Tile, class Size, class Real>
GPUBAYES_FN WideOf<Real> add_precision_product(const Tile& tile, Size size,
                                               const ScalarOf<Real>* parameters,
                                               MaskOf<Real> members, const Real* beta,
                                               Real* product, bool with_value) {
  VectorOf<Real, Size> residual;
  prepare(size, kTemporary, residual);
  size.each([&](int j) {
    residual[j] = select(members, beta[j] - parameters[coordinate(size, j)], Real(0));
  });
  for (int l = 1; l < tile.args.regressors; ++l) {
    const Real covariate = select(members, -tile.regressor(l), Real(0));
    const ScalarOf<Real>* effect = parameters + l * size.size;
    size.each([&](int j) {
      residual[j] = mul_add(covariate, Real(effect[coordinate(size, j)]), residual[j]);
    });
  }
  add_symmetric_product(size, parameters + tile.args.precision_at(), residual, product);
  return with_value ? half_dot(size, product, residual) : Lanes<Real>::widen(Real(0));
}

// Writes the gradient of the log posterior, given that of the log likelihood. If `with_value` is
// set, it returns minus the log prior density, less a constant.
template <class Tile, class Size, class Real>
GPUBAYES_FN WideOf<Real> add_prior(const Tile& tile, Size size, int chain, const Real* beta,
                                   const Real* gradient, Real* posterior_gradient,
                                   bool with_value) {
  WideOf<Real> energy = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { posterior_gradient[j] = Real(0); });
  for (int component = 0; component < tile.args.components; ++component) {
    energy = energy + add_precision_product(tile, size, tile.args.parameters_of(chain, component),
                                            tile.in_component(chain, component), beta,
                                            posterior_gradient, with_value);
  }
  size.each([&](int j) { posterior_gradient[j] = gradient[j] - posterior_gradient[j]; });
  return energy;
}

// Returns an entry of the precision of each lane's component.
template <class Tile>
GPUBAYES_FN typename Tile::Real component_precision(const Tile& tile, int chain, int entry) {
  using Real = typename Tile::Real;
  Real value = Real(0);
  for (int component = 0; component < tile.args.components; ++component) {
    const auto* precision = tile.args.parameters_of(chain, component) + tile.args.precision_at();
    value = select(tile.in_component(chain, component), Real(precision[entry]), value);
  }
  return value;
}

}  // namespace gpubayes::panel
