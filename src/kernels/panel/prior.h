// The population's density at a unit's coefficients.
#pragma once

#include "kernels/panel/tile.h"

namespace gpubayes::panel {

// With r = beta less the component's mean for this unit, and Q its precision: adds Q r to `pull` in
// the lanes that are `members`. Returns r' pull / 2 if `with_value`, and otherwise 0.
template <class View, class Size, class Real>
GPUBAYES_FN WideOf<Real> add_pull(const View& view, Size size, const ScalarOf<Real>* record,
                                  MaskOf<Real> members, const Real* beta, Real* pull,
                                  bool with_value) {
  Real residual[Size::kCapacity];
  size.clear_spare(residual);
  size.each([&](int j) { residual[j] = select(members, beta[j] - record[j], Real(0)); });
  for (int l = 1; l < view.pass.regressors; ++l) {
    const Real covariate = select(members, -view.regressor(l), Real(0));
    const ScalarOf<Real>* effect = record + l * size.size;
    size.each([&](int j) { residual[j] = mul_add(covariate, Real(effect[j]), residual[j]); });
  }
  const ScalarOf<Real>* precision = record + view.pass.precision_at();
  size.each([&](int i) {
    Real sum = mul_add(residual[i], Real(precision[triangle(i) + i]), pull[i]);
    size.below(i, [&](int j) {
      const Real entry = Real(precision[triangle(i) + j]);
      sum = mul_add(entry, residual[j], sum);
      pull[j] = mul_add(entry, residual[i], pull[j]);
    });
    pull[i] = sum;
  });
  return with_value ? half_dot(size, pull, residual) : Lanes<Real>::widen(Real(0));
}

// Writes the gradient of the log posterior to `force`, given that of the likelihood. If
// `with_value`, returns minus the log prior density, less a constant.
template <class View, class Size, class Real>
GPUBAYES_FN WideOf<Real> add_prior(const View& view, Size size, int chain, const Real* beta,
                                   const Real* gradient, Real* force, bool with_value) {
  WideOf<Real> energy = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { force[j] = Real(0); });
  for (int component = 0; component < view.pass.components; ++component) {
    energy = energy + add_pull(view, size, view.pass.record(chain, component),
                               view.in_component(chain, component), beta, force, with_value);
  }
  size.each([&](int j) { force[j] = gradient[j] - force[j]; });
  return energy;
}

// An entry of the precision of each lane's component.
template <class View>
GPUBAYES_FN typename View::Real own_precision(const View& view, int chain, int entry) {
  using Real = typename View::Real;
  Real value = Real(0);
  for (int component = 0; component < view.pass.components; ++component) {
    const auto* precision = view.pass.record(chain, component) + view.pass.precision_at();
    value = select(view.in_component(chain, component), Real(precision[entry]), value);
  }
  return value;
}

}  // namespace gpubayes::panel
