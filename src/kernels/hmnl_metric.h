// The respondents' mass matrices, which are built in warm-up and affect only speed.
#pragma once

#include "kernels/hmnl_tile.h"

namespace gpubayes::hmnl {

// A task's negative Hessian is the covariance of its contrasts under the choice probabilities.
// Summing centred terms keeps it positive semi-definite in float.
template <class View, class Size>
GPUBAYES_FN void add_curvature(const View& view, Size size) {
  using Real = typename View::Real;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const auto curvature = view.at(pass.curvature, view.tile, triangle(size.size));
  Real beta[Size::kCapacity], mean[Size::kCapacity], centred[Size::kCapacity];
  for (int chain = 0; chain < pass.chains; ++chain) {
    size.each([&](int j) { beta[j] = view.at(pass.beta, view.state(chain), size.size)[j]; });
    for (Index task = pass.tile_tasks[view.tile]; task < pass.tile_tasks[view.tile + 1]; ++task) {
      const Softmax<Real> odds = softmax(view, size, task, beta, mean);
      const Real scale = 1 / odds.total;
      size.each([&](int j) { centred[j] = mean[j] = mean[j] * scale; });
      // The chosen alternative, whose contrast is 0, goes first.
      Real chance = exp(-odds.shift) * scale;
      Real remaining = view.at(pass.rivals, task, 1)[0];
      for (Index row = pass.task_rows[task];; ++row, remaining = remaining - 1) {
        size.each([&](int i) {
          const Real weighted = chance * centred[i];
          size.below(i + 1, [&](int j) { curvature.add(triangle(i) + j, weighted * centred[j]); });
        });
        if (row == pass.task_rows[task + 1]) break;
        const auto contrast = view.at(pass.contrasts, row, size.size);
        chance =
            select(remaining > 0, exp(utility(size, contrast, beta) - odds.shift) * scale, Real(0));
        size.each([&](int j) { centred[j] = contrast[j] - mean[j]; });
      }
    }
  }
}

// Factors M = mean curvature + mean precision as R R', and stores the inverse of R.
template <class View>
GPUBAYES_FN void build_metric(const View& view) {
  using Real = typename View::Real;
  using Scalar = ScalarOf<Real>;
  const Pass<Scalar>& pass = view.pass;
  const int k = pass.k;
  const auto root = view.at(pass.curvature, view.tile, triangle(k));  // overwritten by R
  const auto inverse = view.at(pass.whitener, view.tile, triangle(k));
  for (int i = 0; i < k; ++i) {
    const int row = triangle(i);
    for (int j = 0; j <= i; ++j) {
      Scalar precision = 0;
      for (int chain = 0; chain < pass.chains; ++chain) {
        precision += pass.population[chain * (k + triangle(k)) + k + row + j];
      }
      const Real entry = root[row + j] * pass.curvature_weight + precision / Scalar(pass.chains);
      Real rest = entry;
      for (int m = 0; m < j; ++m) rest = mul_add(-root[row + m], root[triangle(j) + m], rest);
      // The floor keeps a pivot that is lost to rounding positive.
      root.set(row + j, j < i ? rest * inverse[triangle(j) + j]
                              : sqrt(max(rest, entry * Real(16 * Format<Scalar>::epsilon))));
    }
    const Real pivot = 1 / root[row + i];
    inverse.set(row + i, pivot);
    for (int j = 0; j < i; ++j) {
      Real sum = Real(0);
      for (int m = j; m < i; ++m) sum = mul_add(root[row + m], inverse[triangle(m) + j], sum);
      inverse.set(row + j, -sum * pivot);
    }
  }
  for (int entry = 0; entry < triangle(k); ++entry) root.set(entry, Real(0));
}

}  // namespace gpubayes::hmnl
