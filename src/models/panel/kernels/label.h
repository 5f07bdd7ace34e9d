// The moves of a unit between the components of a mixture.
#pragma once

#include "mcmc/leapfrog.h"
#include "models/panel/kernels/prior.h"
#include "models/panel/kernels/transport.h"

namespace gpubayes::panel {

// The log density of beta and the component, less a constant, in the lanes that are `members`.
template <class View, class Size, class Real>
GPUBAYES_FN Real log_joint(const View& view, Size size, int chain, int component,
                           MaskOf<Real> members, const Real* beta) {
  const auto* record = view.pass.record(chain, component);
  Real pull[Size::kCapacity];
  size.clear_spare(pull);
  size.each([&](int j) { pull[j] = Real(0); });
  return record[view.pass.log_scale_at()] -
         Lanes<Real>::narrow(add_pull(view, size, record, members, beta, pull, true));
}

// First draws the component given beta, as the one whose log density plus Gumbel noise is largest.
// That cannot reach a distant component, so it then proposes another one at random, and moves beta
// to the same standard score in the approximate posterior there (see
// models/panel/transport_density.h).
template <class Model, class View, class Size>
GPUBAYES_FN void move_label(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  using Wide = WideOf<Real>;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const int k = size.size;
  const Index state = view.state(chain);
  const auto kept_beta = view.at(pass.current.beta, state, k);
  Real beta[Size::kCapacity], work[Size::kCapacity];
  size.clear_spare(beta);
  size.clear_spare(work);
  size.each([&](int j) { beta[j] = kept_beta[j]; });

  Stream<Real> stream = view.stream(chain, kLabelSlots);
  Real best = -infinity<Real>(), from = Real(0), log_ratio = Real(0);
  for (int c = 0; c < pass.components; ++c) {
    const Real density = log_joint(view, size, chain, c, MaskOf<Real>(true), beta);
    const Real score = density - log(-log(stream.uniforms().first));
    from = select(score > best, Real(c), from);
    log_ratio = select(score > best, -density, log_ratio);
    best = max(best, score);
  }

  const Pair<Real> uniforms = stream.uniforms();
  Real to = min(floor(uniforms.first * Real(pass.components - 1)), Real(pass.components - 2));
  to = select(to < from, to, to + 1);
  const auto jump = [&](int c) {
    return pass.jumps + pass.group_bin(chain, c, pass.tile_bins[view.tile]) * pass.jump_size();
  };
  size.each([&](int j) { work[j] = beta[j] = Real(0); });
  for (int c = 0; c < pass.components; ++c) {
    add_map(view, size, jump(c), from == Real(c), kept_beta, work);
  }
  for (int c = 0; c < pass.components; ++c) {
    const Real log_root = Real(jump(c)[2 * pass.map_size()]);
    add_map(view, size, jump(c) + pass.map_size(), to == Real(c), work, beta);
    const Real density = log_joint(view, size, chain, c, to == Real(c), beta);
    log_ratio =
        log_ratio +
        when(to == Real(c), density - log_root).when(from == Real(c), log_root).otherwise(Real(0));
  }

  const Wide value = Model::evaluate(view, size, chain, beta, work, true);
  const Wide before = view.template at<Wide>(pass.current.log_likelihood, state, 1)[0];
  const MaskOf<Real> accept =
      uniforms.second < acceptance(log_ratio + Lanes<Real>::narrow(value - before)) &&
      view.present();
  view.at(pass.label, state, 1).set(0, select(accept, to, from));
  store_state(view, size, chain, pass.current, accept, beta, work, value);
}

}  // namespace gpubayes::panel
