// The multinomial logit's likelihood for one tile.
//
// Pass::data is [row][k][lane]. A row is a contrast: an unchosen alternative (a rival) minus the
// chosen one, so a task's likelihood is 1 / (1 + sum exp(contrast' coefficients)).
#pragma once

#include "models/panel/kernels/outer_products.h"
#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// A task's choice probabilities. The chosen alternative has weight exp(-shift), a rival
// exp(utility - shift), and the weights sum to `total`.
template <class Real>
struct Softmax {
  Real shift, total;
};

// The utilities of `rows` rows over the chosen alternative's, or 0 in the lanes that lack a row.
template <int rows, class View, class Size, class Real>
GPUBAYES_FN void utilities(const View& view, Size size, Index first, const Real* beta,
                           Real* result) {
  const auto contrasts = view.at(view.pass.data, first, size.size);
  repeat<rows>([&](int r) { result[r] = Real(0); });
  Real other = Real(0);  // with one row, a second chain of additions runs at the same time
  size.each([&](int j) {
    repeat<rows>(
        [&](int r) { result[r] = mul_add(contrasts[r * size.size + j], beta[j], result[r]); });
    // Reading several rows at once hides their order from the processor.
    repeat<rows>([&](int r) { contrasts.prefetch((size.size + j) * rows + r); });
    if constexpr (rows == 1) {
      const Real sum = result[0];
      result[0] = other;
      other = sum;
    }
  });
  if constexpr (rows == 1) result[0] = result[0] + other;
}

// Adds `rows` rows, of which a lane has the first `remaining`.
template <int rows, class View, class Size, class Real>
GPUBAYES_FN void add_rows(const View& view, Size size, Index first, Real remaining,
                          const Real* beta, Softmax<Real>& odds, Real* weighted) {
  Real weights[rows];
  utilities<rows>(view, size, first, beta, weights);
  Real most = weights[0];
  repeat<rows>([&](int r) { most = max(most, weights[r]); });
  // Shift only where a weight would come near overflow, which a plausible beta never does.
  if (any(most - odds.shift > 30)) {
    const Real shift = select(most - odds.shift > 30, most, odds.shift);
    const Real factor = exp(odds.shift - shift);
    odds = {shift, odds.total * factor};
    size.each([&](int j) { weighted[j] = weighted[j] * factor; });
  }
  repeat<rows>([&](int r) {
    weights[r] = select(remaining > Real(r), exp(weights[r] - odds.shift), Real(0));
    odds.total = odds.total + weights[r];
  });
  const auto contrasts = view.at(view.pass.data, first, size.size);
  size.each([&](int j) {
    Real sum = weighted[j];
    repeat<rows>([&](int r) { sum = mul_add(weights[r], contrasts[r * size.size + j], sum); });
    weighted[j] = sum;
  });
}

// Also leaves the weighted sum of the contrasts in `weighted`.
template <class View, class Size, class Real>
GPUBAYES_FN Softmax<Real> softmax(const View& view, Size size, Index task, const Real* beta,
                                  Real* weighted) {
  const Pass<ScalarOf<Real>>& pass = view.pass;
  Softmax<Real> odds{Real(0), Real(1)};
  size.each([&](int j) { weighted[j] = Real(0); });
  constexpr int kStep = Size::kRows;
  static_assert(kStep <= 4);
  Real remaining = view.at(pass.rivals, task, 1)[0];
  const Index end = pass.task_rows[task + 1];
  for (Index row = pass.task_rows[task]; row < end; row += kStep, remaining = remaining - kStep) {
    if constexpr (Size::kUnrolled) {
      add_rows<1>(view, size, row, remaining, beta, odds, weighted);
    } else {
      if (end - row == 1) add_rows<1>(view, size, row, remaining, beta, odds, weighted);
      if (end - row == 2) add_rows<2>(view, size, row, remaining, beta, odds, weighted);
      if (end - row == 3) add_rows<3>(view, size, row, remaining, beta, odds, weighted);
      if (end - row >= 4) add_rows<4>(view, size, row, remaining, beta, odds, weighted);
    }
  }
  return odds;
}

// The coefficients on their own scale. Picking an entry by a loop keeps the vectors in registers.
template <class Real, class Size>
GPUBAYES_FN void apply_signs(const Pass<ScalarOf<Real>>& pass, Size size, const Real* beta,
                             Real* coefficients) {
  size.each([&](int j) { coefficients[j] = beta[j]; });
  for (int s = 0; s < pass.signed_count; ++s) {
    const Sign<ScalarOf<Real>> sign = pass.signs[s];
    Real value = Real(0);
    size.each([&](int j) { value = j == sign.coefficient ? coefficients[j] : value; });
    value = sign.sign * exp(value);
    size.each([&](int j) { coefficients[j] = j == sign.coefficient ? value : coefficients[j]; });
  }
}

// Turns derivatives by the coefficients into derivatives by beta.
template <class Real, class Size>
GPUBAYES_FN void chain_signs(const Pass<ScalarOf<Real>>& pass, Size size, const Real* coefficients,
                             Real* derivatives) {
  for (int s = 0; s < pass.signed_count; ++s) {
    const int which = pass.signs[s].coefficient;
    size.each(
        [&](int j) { derivatives[j] = derivatives[j] * (j == which ? coefficients[j] : Real(1)); });
  }
}

struct Logit {
  // Writes the gradient of the log likelihood. Returns its value if `with_value`, and otherwise 0.
  template <class View, class Size, class Real>
  GPUBAYES_FN static WideOf<Real> evaluate(const View& view, Size size, int /*chain*/,
                                           const Real* beta, Real* gradient, bool with_value) {
    Real coefficients[Size::kCapacity];
    size.clear_spare(coefficients);
    apply_signs(view.pass, size, beta, coefficients);
    WideOf<Real> value = Lanes<Real>::widen(Real(0));
    Real product = Real(1);
    size.each([&](int j) { gradient[j] = Real(0); });
    const Index end = view.pass.tile_tasks[view.tile + 1];
    for (Index task = view.pass.tile_tasks[view.tile]; task < end; ++task) {
      Real weighted[Size::kCapacity];
      size.clear_spare(weighted);
      const Softmax<Real> odds = softmax(view, size, task, coefficients, weighted);
      const Real scale = -1 / odds.total;
      size.each([&](int j) { gradient[j] = mul_add(scale, weighted[j], gradient[j]); });
      if (!with_value) continue;
      // Tasks share a logarithm until their product nears overflow.
      product = product * odds.total;
      const MaskOf<Real> due =
          product > Real(1e15) || odds.shift > 0 || MaskOf<Real>(task + 1 == end);
      if (any(due)) {
        value = value - Lanes<Real>::widen(select(due, odds.shift + log(product), Real(0)));
        product = select(due, Real(1), product);
      }
    }
    chain_signs(view.pass, size, coefficients, gradient);
    return value;
  }

  // A task's information is the covariance of its contrasts under the choice probabilities.
  // Summing centred terms keeps it positive semi-definite in float.
  template <class View, class Size, class Real, class Triangle>
  GPUBAYES_FN static void add_curvature(const View& view, Size size, int /*chain*/,
                                        const Real* beta, const Triangle& curvature) {
    const Pass<ScalarOf<Real>>& pass = view.pass;
    Real coefficients[Size::kCapacity], mean[Size::kCapacity];
    OuterProducts<Real, Size> products;
    apply_signs(pass, size, beta, coefficients);
    for (Index task = pass.tile_tasks[view.tile]; task < pass.tile_tasks[view.tile + 1]; ++task) {
      const Softmax<Real> odds = softmax(view, size, task, coefficients, mean);
      const Real scale = 1 / odds.total;
      size.each([&](int j) { products.next()[j] = mean[j] = mean[j] * scale; });
      // The chosen alternative, whose contrast is 0, goes first.
      Real chance = exp(-odds.shift) * scale;
      Real remaining = view.at(pass.rivals, task, 1)[0];
      for (Index row = pass.task_rows[task];; ++row, remaining = remaining - 1) {
        chain_signs(pass, size, coefficients, products.next());
        products.add(size, chance, curvature);
        if (row == pass.task_rows[task + 1]) break;
        const auto contrast = view.at(pass.data, row, size.size);
        Real utility;
        utilities<1>(view, size, row, coefficients, &utility);
        chance = select(remaining > 0, exp(utility - odds.shift) * scale, Real(0));
        size.each([&](int j) { products.next()[j] = contrast[j] - mean[j]; });
      }
    }
    products.flush(size, curvature);
  }
};

}  // namespace gpubayes::panel
