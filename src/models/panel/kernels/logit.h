// The multinomial logit's likelihood for one tile.
//
// A row is a contrast: an unchosen alternative minus the chosen one. So a task's likelihood is
// 1 / (1 + sum exp(contrast' coefficients)). whole_rows.h and coded_rows.h have the two ways to
// store the rows, and counts.h has what changes for a response of counts.
#pragma once

#include "models/panel/kernels/coded_rows.h"
#include "models/panel/kernels/coefficients.h"
#include "models/panel/kernels/hamiltonian.h"
#include "models/panel/kernels/outer_products.h"
#include "models/panel/kernels/whole_rows.h"

namespace gpubayes::panel {

// Weights are rescaled only once a utility exceeds the shift by this much, which a plausible beta
// never does. exp(30) is 1e13, so a task's total times kMaxProduct stays far below float's 3e38.
constexpr int kMaxLogWeight = 30;
// Tasks share one logarithm until the product of their totals passes this.
constexpr double kMaxProduct = 1e15;

// In a task, the chosen alternative has weight exp(-shift), an unchosen one has
// exp(utility - shift), and the weights sum to `total`.
template <class Real>
struct Normaliser {
  Real shift, total;
};

// Writes the utilities of `rows` rows less the chosen one's, or 0 in the lanes that lack a row.
template <int rows, class Tile, class Size, class Real>
GPUBAYES_FN void utilities(const Tile& tile, Size size, Index first, const Real* beta,
                           Real* result) {
  repeat<rows>([&](int r) { result[r] = Real(0); });
  Real other = Real(0);  // With one row, a second chain of additions runs at the same time.
  each_column<rows, true>(tile, size, first, [&](int j, auto contrast) GPUBAYES_INLINE {
    repeat<rows>([&](int r) { result[r] = mul_add(contrast(r), beta[j], result[r]); });
    if constexpr (rows == 1) {
      const Real sum = result[0];
      result[0] = other;
      other = sum;
    }
  });
  if constexpr (rows == 1) result[0] = result[0] + other;
}

// Adds `rows` rows to the normaliser and to `weighted`. A lane has the first `remaining`.
template <int rows, class Tile, class Size, class Real>
GPUBAYES_FN void add_rows(const Tile& tile, Size size, Index first, Real remaining,
                          const Real* beta, Normaliser<Real>& normaliser, Real* weighted) {
  Real weights[rows];
  utilities<rows>(tile, size, first, beta, weights);
  Real largest = weights[0];
  repeat<rows>([&](int r) { largest = max(largest, weights[r]); });
  if (any(largest - normaliser.shift > kMaxLogWeight)) {
    const Real shift =
        select(largest - normaliser.shift > kMaxLogWeight, largest, normaliser.shift);
    const Real factor = exp(normaliser.shift - shift);
    normaliser = {shift, normaliser.total * factor};
    size.each([&](int j) { weighted[j] = weighted[j] * factor; });
  }
  repeat<rows>([&](int r) {
    weights[r] = select(remaining > Real(r), exp(weights[r] - normaliser.shift), Real(0));
    normaliser.total = normaliser.total + weights[r];
  });
  each_column<rows, false>(tile, size, first, [&](int j, auto contrast) GPUBAYES_INLINE {
    Real sum = weighted[j];
    repeat<rows>([&](int r) { sum = mul_add(weights[r], contrast(r), sum); });
    weighted[j] = sum;
  });
}

// Returns a task's normaliser, and writes the weighted sum of its contrasts to `weighted`.
template <class Tile, class Size, class Real>
GPUBAYES_FN Normaliser<Real> softmax(const Tile& tile, Size size, Index task, const Real* beta,
                                     Real* weighted) {
  const Arguments<ScalarOf<Real>>& args = tile.args;
  Normaliser<Real> normaliser{Real(0), Real(1)};
  size.each([&](int j) { weighted[j] = Real(0); });
  constexpr int kRows = Size::kRows;
  static_assert(kRows <= 4);
  Real remaining = tile.at(args.unchosen_counts, task, 1)[0];
  const Index end = args.task_rows[task + 1];
  for (Index row = args.task_rows[task]; row < end; row += kRows, remaining = remaining - kRows) {
    if constexpr (Size::kUnrolled) {
      add_rows<1>(tile, size, row, remaining, beta, normaliser, weighted);
    } else {
      if (end - row == 1) add_rows<1>(tile, size, row, remaining, beta, normaliser, weighted);
      if (end - row == 2) add_rows<2>(tile, size, row, remaining, beta, normaliser, weighted);
      if (end - row == 3) add_rows<3>(tile, size, row, remaining, beta, normaliser, weighted);
      if (end - row >= 4) add_rows<4>(tile, size, row, remaining, beta, normaliser, weighted);
    }
  }
  return normaliser;
}

// Writes the gradient by the coefficients, and returns the log likelihood if `with_value` is set.
template <class Tile, class Size, class Real>
GPUBAYES_FN WideOf<Real> sum_whole_rows(const Tile& tile, Size size, const Real* coefficients,
                                        Real* gradient, bool with_value) {
  WideOf<Real> value = Lanes<Real>::widen(Real(0));
  Real product = Real(1);
  size.each([&](int j) { gradient[j] = Real(0); });
  const Index end = tile.args.tile_tasks[tile.index + 1];
  for (Index task = tile.args.tile_tasks[tile.index]; task < end; ++task) {
    VectorOf<Real, Size> weighted;
    prepare(size, kTemporary, weighted);
    const Normaliser<Real> normaliser = softmax(tile, size, task, coefficients, weighted);
    const Real weight = task_weight(tile, task), scale = -weight / normaliser.total;
    size.each([&](int j) { gradient[j] = mul_add(scale, weighted[j], gradient[j]); });
    if (!with_value) continue;
    product = product * normaliser.total;
    const MaskOf<Real> flush = product > Real(kMaxProduct) || normaliser.shift > 0 ||
                               MaskOf<Real>(task + 1 == end || tile.args.task_weights != nullptr);
    if (any(flush)) {
      const Real log_total = select(flush, normaliser.shift + log(product), Real(0));
      value = value - Lanes<Real>::widen(weight * log_total);
      product = select(flush, Real(1), product);
    }
  }
  return value;
}

// Writes a row, however it is stored, and returns its utility.
template <class Tile, class Size, class Real>
GPUBAYES_CPU_OUTLINE Real read_row(const Tile& tile, Size size, int chain, Index row,
                                   const Real* coefficients, Real* contrast) {
  if (kReadsCodes<Size> && tile.args.level_codes.factors > 0) {
    CodedRows(tile, chain).decode(size, row, contrast);
  } else if constexpr (Lanes<Real>::width == 1) {  // A GPU thread needs fewer registers this way.
    size.each([&](int j) { contrast[j] = tile.at(tile.args.data, row, size.size)[j]; });
  } else {
    each_column<1, true>(tile, size, row, [&](int j, auto stored) { contrast[j] = stored(0); });
  }
  Real utility = Real(0);
  size.each([&](int j) { utility = mul_add(contrast[j], coefficients[j], utility); });
  return utility;
}

struct Logit {
  static constexpr bool kUnrolled = true, kHasMassMatrix = true, kHasMixtures = true;

  template <class Tile, class Size>
  GPUBAYES_FN static void update(const Tile& tile, Size size, int chain) {
    update_hamiltonian<Logit>(tile, size, chain);
  }

  template <class Tile, class Size, class Real>
  GPUBAYES_CPU_OUTLINE static WideOf<Real> evaluate(const Tile& tile, Size size, int chain,
                                                    const Real* beta, Real* gradient,
                                                    bool with_value) {
    VectorOf<Real, Size> coefficients;
    prepare(size, kSignedBeta, coefficients);
    write_coefficients(tile.args, size, beta, coefficients);
    WideOf<Real> value = kReadsCodes<Size> && tile.args.level_codes.factors > 0
                             ? sum_coded_rows(tile, size, chain, coefficients, gradient, with_value)
                             : sum_whole_rows(tile, size, coefficients, gradient, with_value);
    add_counts(tile, size, coefficients, gradient, value);
    apply_chain_rule(tile.args, size, coefficients, gradient);
    return value;
  }

  // A task's information is the covariance of its contrasts under the choice probabilities.
  // Summing centred terms keeps it positive semi-definite in float.
  template <class Tile, class Size, class Real, class Triangle>
  GPUBAYES_FN static void add_curvature(const Tile& tile, Size size, int chain, const Real* beta,
                                        const Triangle& curvature) {
    const Arguments<ScalarOf<Real>>& args = tile.args;
    VectorOf<Real, Size> coefficients, mean;
    prepare(size, kSignedBeta, coefficients);
    prepare(size, kTemporary, mean);
    OuterProducts<Real, Size> products(size);
    write_coefficients(args, size, beta, coefficients);
    for (Index task = args.tile_tasks[tile.index]; task < args.tile_tasks[tile.index + 1]; ++task) {
      const Index first = args.task_rows[task], end = args.task_rows[task + 1];
      const Real count = tile.at(args.unchosen_counts, task, 1)[0];
      const auto weight_of = [&](Index row, Real log_weight) {
        return select(Real(row - first) < count, exp(log_weight), Real(0));
      };
      Real shift = Real(0), total = Real(1);
      size.each([&](int j) { mean[j] = Real(0); });
      for (Index row = first; row < end; ++row) {
        const Real utility = read_row(tile, size, chain, row, coefficients, products.next());
        const Real factor = exp(min(shift - utility, Real(0)));
        shift = max(shift, utility);
        const Real weight = weight_of(row, utility - shift);
        total = mul_add(total, factor, weight);
        size.each([&](int j) { mean[j] = mul_add(weight, products.next()[j], mean[j] * factor); });
      }
      const Real scale = 1 / total, choices = task_weight(tile, task);
      size.each([&](int j) { products.next()[j] = mean[j] = mean[j] * scale; });
      // The chosen alternative, whose contrast is 0, goes first.
      Real weight = exp(-shift);
      for (Index row = first;; ++row) {
        apply_chain_rule(args, size, coefficients, products.next());
        products.add(size, choices * weight * scale, curvature);
        if (row == end) break;
        Real* const contrast = products.next();
        weight = weight_of(row, read_row(tile, size, chain, row, coefficients, contrast) - shift);
        size.each([&](int j) { contrast[j] = contrast[j] - mean[j]; });
      }
    }
    products.flush(size, curvature);
  }
};

}  // namespace gpubayes::panel
