// The population's density at a unit's coefficients.
#pragma once

#include "models/panel/kernels/tile.h"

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
  size.each_group([&](auto group, int i) {
    constexpr int kRows = decltype(group)::kCount;
    const auto entry = [&](int r, int j) { return Real(precision[triangle(i + r) + j]); };
    Real own[kRows], sums[kRows];
    repeat<kRows>([&](int r) {
      own[r] = residual[i + r];
      sums[r] = mul_add(own[r], entry(r, i + r), pull[i + r]);
    });
    // An entry below the diagonal also stands for its mirror image.
    const auto add_column = [&](int j, int first_row, Real along, Real mirrored) {
      repeat<kRows>([&](int r) {
        if (r < first_row) return;
        const Real value = entry(r, j);
        sums[r] = mul_add(value, along, sums[r]);
        mirrored = mul_add(value, own[r], mirrored);
      });
      return mirrored;
    };
    size.below(i, [&](int j) { pull[j] = add_column(j, 0, residual[j], pull[j]); });
    repeat<kRows>([&](int c) { pull[i + c] = add_column(i + c, c + 1, own[c], sums[c]); });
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
