// The transform from beta to coefficients, of which some have a fixed sign.
#pragma once

#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// Writes the coefficients. Picking an entry by a loop keeps the GPU's vectors in registers.
template <class Real, class Size, class Vector>
GPUBAYES_FN void apply_signs(const Arguments<ScalarOf<Real>>& args, Size size, const Vector& beta,
                             Real* coefficients) {
  size.each([&](int j) { coefficients[j] = beta[j]; });
  for (int s = 0; s < args.signed_count; ++s) {
    const Sign<ScalarOf<Real>> sign = args.signs[s];
    Real value = Real(0);
    size.each(
        [&](int j) { value = coordinate(size, j) == sign.coefficient ? coefficients[j] : value; });
    value = sign.sign * exp(value);
    size.each([&](int j) {
      coefficients[j] = coordinate(size, j) == sign.coefficient ? value : coefficients[j];
    });
  }
}

// Turns derivatives with respect to the coefficients into those with respect to beta.
template <class Real, class Size>
GPUBAYES_FN void apply_chain_rule(const Arguments<ScalarOf<Real>>& args, Size size,
                                  const Real* coefficients, Real* derivatives) {
  for (int s = 0; s < args.signed_count; ++s) {
    const int which = args.signs[s].coefficient;
    size.each([&](int j) {
      derivatives[j] = derivatives[j] * (coordinate(size, j) == which ? coefficients[j] : Real(1));
    });
  }
}

}  // namespace gpubayes::panel
