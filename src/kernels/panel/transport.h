// The units' part in the transport move, which mcmc/panel/transport.h describes.
#pragma once

#include "kernels/panel/tile.h"

namespace gpubayes::panel {

// Adds a map, [input][k], of the regressors, the anchor and `last` to `result`, for its `members`.
template <class View, class Size, class Vector, class Real>
GPUBAYES_FN void add_map(const View& view, Size size, const ScalarOf<Real>* map,
                         MaskOf<Real> members, const Vector& last, Real* result) {
  const auto add_input = [&](Real value) {
    const Real input = select(members, value, Real(0));
    size.each([&](int j) { result[j] = mul_add(input, Real(map[j]), result[j]); });
    map += size.size;
  };
  for (int l = 0; l < view.pass.regressors; ++l) add_input(view.regressor(l));
  for (int l = 0; l < size.size; ++l) add_input(view.at(view.pass.anchor, view.tile, size.size)[l]);
  for (int l = 0; l < size.size; ++l) add_input(last[l]);
}

// The map gives the change in beta rather than its new value, so its rounding errors are as small
// as the move.
template <class Model, class View, class Size>
GPUBAYES_FN void propose(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  using Wide = WideOf<Real>;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const int k = size.size;
  const Index state = view.state(chain);
  const auto kept_beta = view.at(pass.current.beta, state, k);
  Real beta[Size::kCapacity], gradient[Size::kCapacity];
  size.clear_spare(beta);
  size.clear_spare(gradient);

  size.each([&](int j) { beta[j] = Real(0); });
  for (int component = 0; component < pass.components; ++component) {
    const Index group = pass.group_bin(chain, component, pass.tile_bins[view.tile]);
    add_map(view, size, pass.maps + group * pass.map_size(), view.in_component(chain, component),
            kept_beta, beta);
  }
  size.each([&](int j) { beta[j] = beta[j] + kept_beta[j]; });

  const Wide value = Model::evaluate(view, size, chain, beta, gradient, true);
  store_state(view, size, chain, pass.proposed, MaskOf<Real>(true), beta, gradient, value);
  const Wide change = value - view.template at<Wide>(pass.current.log_likelihood, state, 1)[0];
  view.at(pass.change, state, 1).set(0, Lanes<Real>::narrow(change));
}

template <class View, class Size>
GPUBAYES_FN void accept_proposal(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  MaskOf<Real> accepted(false);
  for (int component = 0; component < pass.components; ++component) {
    if (pass.record(chain, component)[pass.accepted_at()] > 0) {
      accepted = accepted || view.in_component(chain, component);
    }
  }
  const Index state = view.state(chain);
  store_state(view, size, chain, pass.current, accepted, view.at(pass.proposed.beta, state, pass.k),
              view.at(pass.proposed.gradient, state, pass.k),
              view.template at<WideOf<Real>>(pass.proposed.log_likelihood, state, 1)[0]);
}

}  // namespace gpubayes::panel
