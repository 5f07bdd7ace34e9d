// A view of one tile of the hierarchical logit, and its likelihood.
#pragma once

#include "gpubayes/math/elementary.h"
#include "kernels/extent.h"
#include "kernels/hmnl_pass.h"

namespace gpubayes::hmnl {

// An array whose last index is the lane, seen from the lanes of one Real.
template <class Real, int lanes, class Element>
struct Strided {
  Element* first;

  GPUBAYES_FN Real operator[](int j) const { return Lanes<Real>::load(first + j * lanes); }
  GPUBAYES_FN void set(int j, Real value) const { Lanes<Real>::store(first + j * lanes, value); }
  GPUBAYES_FN void add(int j, Real value) const { set(j, (*this)[j] + value); }
};

// On the CPU, Real covers all of a tile's lanes and `lane` is 0. On the GPU it is one of them.
template <class RealType, int lanes>
struct Tile {
  using Real = RealType;
  using Scalar = ScalarOf<Real>;
  static constexpr int kLanes = lanes;

  const Pass<Scalar>& pass;
  int tile, lane;

  // Entry `index` of an array whose entries hold `size` values for each lane.
  template <class Value = Real, class Element>
  GPUBAYES_FN Strided<Value, lanes, Element> at(Element* array, Index index, int size) const {
    return {array + index * size * lanes + lane};
  }

  GPUBAYES_FN Index state(int chain) const { return static_cast<Index>(chain) * pass.tiles + tile; }
};

// A task's choice probabilities. The chosen alternative has weight exp(-shift), a rival
// exp(utility - shift), and the weights sum to `total`.
template <class Real>
struct Softmax {
  Real shift, total;
};

// A row's utility over the chosen alternative's, or 0 in the lanes that lack the row.
template <class Real, class Size, class Row>
GPUBAYES_FN Real utility(Size size, const Row& contrast, const Real* beta) {
  Real sums[2] = {Real(0), Real(0)};  // two chains of additions run at once
  size.each([&](int j) {
    const Real sum = mul_add(contrast[j], beta[j], sums[0]);
    sums[0] = sums[1];
    sums[1] = sum;
  });
  return sums[0] + sums[1];
}

// Also leaves the weighted sum of the contrasts in `weighted`.
template <class View, class Size, class Real>
GPUBAYES_FN Softmax<Real> softmax(const View& view, Size size, Index task, const Real* beta,
                                  Real* weighted) {
  const Pass<ScalarOf<Real>>& pass = view.pass;
  Softmax<Real> result{Real(0), Real(1)};
  size.each([&](int j) { weighted[j] = Real(0); });
  Real remaining = view.at(pass.rivals, task, 1)[0];
  const Index end = pass.task_rows[task + 1];
  for (Index row = pass.task_rows[task]; row < end; ++row, remaining = remaining - 1) {
    const auto contrast = view.at(pass.contrasts, row, size.size);
    Real excess = utility(size, contrast, beta) - result.shift;
    // Shift only where a weight would come near overflow, which a plausible beta never does.
    if (any(excess > 30)) {
      const Real move = select(excess > 30, excess, Real(0)), factor = exp(-move);
      result = {result.shift + move, result.total * factor};
      size.each([&](int j) { weighted[j] = weighted[j] * factor; });
      excess = excess - move;
    }
    const Real weight = select(remaining > 0, exp(excess), Real(0));
    result.total = result.total + weight;
    size.each([&](int j) { weighted[j] = mul_add(weight, contrast[j], weighted[j]); });
  }
  return result;
}

// Writes the gradient of the log likelihood. Returns its value if `with_value`, and otherwise 0.
template <class View, class Size, class Real>
GPUBAYES_FN WideOf<Real> log_likelihood(const View& view, Size size, const Real* beta,
                                        Real* gradient, bool with_value) {
  WideOf<Real> value = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { gradient[j] = Real(0); });
  const Index end = view.pass.tile_tasks[view.tile + 1];
  for (Index task = view.pass.tile_tasks[view.tile]; task < end; ++task) {
    Real weighted[Size::kCapacity];
    size.clear_spare(weighted);
    const Softmax<Real> odds = softmax(view, size, task, beta, weighted);
    const Real scale = -1 / odds.total;
    size.each([&](int j) { gradient[j] = mul_add(scale, weighted[j], gradient[j]); });
    if (with_value) value = value - Lanes<Real>::widen(odds.shift + log(odds.total));
  }
  return value;
}

}  // namespace gpubayes::hmnl
