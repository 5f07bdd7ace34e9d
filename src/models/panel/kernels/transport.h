// The units' part in the transport move, which models/panel/transport.h describes.
#pragma once

#include "models/panel/kernels/tile.h"

namespace gpubayes::panel {

// Adds a map, [input][k], of the regressors, the anchor and `last` to `result`, for its `members`.
template <class View, class Size, class Vector, class Real>
GPUBAYES_FN void add_map(const View& view, Size size, const ScalarOf<Real>* map,
                         MaskOf<Real> members, const Vector& last, Real* result) {
  const auto add_inputs = [&](int count, const auto& values) {
    in_groups<Size::kRows>(count, [&](auto group, int first) {
      constexpr int kRows = decltype(group)::kCount;
      Real inputs[kRows];
      repeat<kRows>([&](int r) { inputs[r] = select(members, values[first + r], Real(0)); });
      size.each([&](int j) {
        Real sum = result[j];
        repeat<kRows>([&](int r) { sum = mul_add(inputs[r], Real(map[r * size.size + j]), sum); });
        result[j] = sum;
      });
      map += kRows * size.size;
    });
  };
  const Pass<ScalarOf<Real>>& pass = view.pass;
  add_inputs(pass.regressors, view.at(pass.covariates, view.tile, pass.regressors));
  add_inputs(size.size, view.at(pass.anchor, view.tile, size.size));
  add_inputs(size.size, last);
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
