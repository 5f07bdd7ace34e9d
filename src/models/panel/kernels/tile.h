// A view of one tile of a panel, and the small algebra that its kernels share.
#pragma once

#include "gpubayes/linalg/triangular.h"
#include "gpubayes/random/stream.h"
#include "models/panel/kernels/pass.h"

namespace gpubayes::panel {

// An array whose last index is the lane, seen from the lanes of one Real.
template <class Real, int lanes, class Element>
struct Strided {
  Element* first;

  GPUBAYES_FN Real operator[](int j) const { return Lanes<Real>::load(first + j * lanes); }
  GPUBAYES_FN void set(int j, Real value) const { Lanes<Real>::store(first + j * lanes, value); }
  GPUBAYES_FN void add(int j, Real value) const { set(j, (*this)[j] + value); }

  // Asks the CPU's cache for an entry, which need not exist.
  GPUBAYES_FN void prefetch([[maybe_unused]] int j) const {
#if !defined(__CUDA_ARCH__)
    constexpr int kLine = 64 / sizeof(Element);
    for (int lane = 0; lane < lanes; lane += kLine) __builtin_prefetch(first + j * lanes + lane);
#endif
  }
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
  GPUBAYES_FN Real regressor(int l) const { return at(pass.covariates, tile, pass.regressors)[l]; }
  GPUBAYES_FN MaskOf<Real> present() const { return regressor(0) > 0; }
  GPUBAYES_FN MaskOf<Real> in_component(int chain, int component) const {
    return at(pass.label, state(chain), 1)[0] == Real(component);
  }
  GPUBAYES_FN Stream<Real> stream(int chain, Index first_slot = 0) const {
    return {pass.key, subsequence(chain, first_slot + Index{tile} * lanes + lane), pass.sweep};
  }
};

template <class Real, class Size>
GPUBAYES_FN WideOf<Real> half_dot(Size size, const Real* a, const Real* b) {
  WideOf<Real> sum = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { sum = sum + Lanes<Real>::widen(Real(0.5) * a[j] * b[j]); });
  return sum;
}

template <class Real, class Size>
GPUBAYES_FN void draw_normals(Size size, Stream<Real>& stream, Real* values) {
  Pair<Real> normals{Real(0), Real(0)};
  size.each([&](int j) {
    if (j % 2 == 0) normals = stream.normals();
    values[j] = j % 2 == 0 ? normals.first : normals.second;
  });
}

// Writes S = R^-1, where R R' is the Cholesky factorisation of the matrix entry(i, j), j <= i.
template <class Real, class Size, class Entry, class Triangle>
GPUBAYES_FN void whiten(Size size, Entry entry, const Triangle& inverse) {
  Real root[Size::kCapacity];  // row i of R
  for (int i = 0; i < size.size; ++i) {
    const Real diagonal = entry(i, i);
    Real rest = diagonal;
    for (int j = 0; j < i; ++j) root[j] = entry(i, j);
    for (int j = i - 1; j >= 0; --j) {
      Real sum = Real(0);
      for (int m = 0; m <= j; ++m) sum = mul_add(inverse[triangle(j) + m], root[m], sum);
      root[j] = sum;
      rest = mul_add(-sum, sum, rest);
    }
    // The floor keeps a pivot that is lost to rounding positive.
    const Real pivot = 1 / sqrt(max(rest, diagonal * Real(16 * FormatOf<Real>::epsilon)));
    inverse.set(triangle(i) + i, pivot);
    for (int j = 0; j < i; ++j) {
      Real sum = Real(0);
      for (int m = j; m < i; ++m) sum = mul_add(root[m], inverse[triangle(m) + j], sum);
      inverse.set(triangle(i) + j, -sum * pivot);
    }
  }
}

// With S from whiten(): adds kick S force to the momentum, and then drift S' momentum to beta.
template <class Real, class Size, class Triangle>
GPUBAYES_FN void kick_and_drift(Size size, const Triangle& whitener, const Real* force, Real kick,
                                Real drift, Real* momentum, Real* beta) {
  size.each_group([&](auto group, int i) {
    constexpr int kRows = decltype(group)::kCount;
    const auto entry = [&](int r, int j) { return whitener[triangle(i + r) + j]; };
    Real push[kRows], move[kRows];
    repeat<kRows>([&](int r) { push[r] = Real(0); });
    size.below(i, [&](int j) {
      repeat<kRows>([&](int r) { push[r] = mul_add(entry(r, j), force[j], push[r]); });
    });
    repeat<kRows>([&](int r) {
      repeat<kRows>([&](int c) {
        if (c <= r) push[r] = mul_add(entry(r, i + c), force[i + c], push[r]);
      });
      momentum[i + r] = mul_add(kick, push[r], momentum[i + r]);
      move[r] = drift * momentum[i + r];
    });
    add_transposed_rows<kRows>(size, i, entry, move, beta);
  });
}

// Only in the lanes that `accept`.
template <class View, class Size, class Vector, class Real = typename View::Real>
GPUBAYES_FN void store_state(const View& view, Size size, int chain,
                             const State<typename View::Scalar>& to,
                             MaskOf<typename View::Real> accept, const Vector& beta,
                             const Vector& gradient, WideOf<typename View::Real> log_likelihood) {
  const Index state = view.state(chain);
  const auto kept_beta = view.at(to.beta, state, size.size);
  const auto kept_gradient = view.at(to.gradient, state, size.size);
  const auto kept_value = view.template at<WideOf<Real>>(to.log_likelihood, state, 1);
  if (!any(accept)) return;
  const bool all = !any(!accept);
  size.each([&](int j) {
    kept_beta.set(j, all ? beta[j] : select(accept, beta[j], kept_beta[j]));
    kept_gradient.set(j, all ? gradient[j] : select(accept, gradient[j], kept_gradient[j]));
  });
  kept_value.set(0, all ? log_likelihood : select(accept, log_likelihood, kept_value[0]));
}

template <class View, class Real>
GPUBAYES_FN void record_monitor(const View& view, int chain, Real value) {
  if (!view.pass.recording) return;
  view.template at<WideOf<Real>>(view.pass.monitor_sum, view.state(chain), 1)
      .add(0, Lanes<Real>::widen(value));
}

}  // namespace gpubayes::panel
