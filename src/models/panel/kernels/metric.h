// What warm-up learns of each unit's likelihood. It affects only speed.
#pragma once

#include "models/panel/kernels/prior.h"

namespace gpubayes::panel {

template <class Model, class View, class Size>
GPUBAYES_FN void measure(const View& view, Size size) {
  using Real = typename View::Real;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const int k = size.size;
  const auto measured = view.at(pass.measured, view.tile, 2 * k);
  Real beta[Size::kCapacity];
  for (int chain = 0; chain < pass.chains; ++chain) {
    size.each([&](int j) {
      beta[j] = view.at(pass.current.beta, view.state(chain), k)[j];
      measured.add(j, beta[j]);
      measured.add(k + j, view.at(pass.current.gradient, view.state(chain), k)[j]);
    });
    Model::add_curvature(view, size, chain, beta, view.at(pass.curvature, view.tile, triangle(k)));
  }
}

// The approximate log likelihood has the bin's curvature H, and the unit's mean gradient g at its
// mean beta, so its anchor is g + H beta. The mass matrix has the unit's own curvature.
template <class View, class Size>
GPUBAYES_FN void build_metric(const View& view, Size size) {
  using Real = typename View::Real;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const int k = size.size;
  const auto measured = view.at(pass.measured, view.tile, 2 * k);
  const auto curvature = view.at(pass.curvature, view.tile, triangle(k));
  const auto* shared = pass.bin_curvature + pass.tile_bins[view.tile] * k * k;
  for (int i = 0; i < k; ++i) {
    Real sum = measured[k + i];
    for (int j = 0; j < k; ++j) sum = mul_add(Real(shared[i * k + j]), measured[j], sum);
    view.at(pass.anchor, view.tile, k).set(i, sum * pass.measure_weight);
  }

  const auto mass = [&](int i, int j) {
    const int entry = triangle(i) + j;
    Real sum = Real(0);
    for (int chain = 0; chain < pass.chains; ++chain) sum = sum + own_precision(view, chain, entry);
    return curvature[entry] * pass.measure_weight + sum / Real(pass.chains);
  };
  if (pass.likelihood == Likelihood::kLogit) {
    whiten<Real>(size, mass, view.at(pass.whitener, view.tile, triangle(k)));
  }
  for (int entry = 0; entry < triangle(k); ++entry) curvature.set(entry, Real(0));
  for (int j = 0; j < 2 * k; ++j) measured.set(j, Real(0));
}

}  // namespace gpubayes::panel
