// Which kernel each stage runs on a tile.
#pragma once

#include "models/panel/kernels/hamiltonian.h"
#include "models/panel/kernels/label.h"
#include "models/panel/kernels/linear.h"
#include "models/panel/kernels/metric.h"
#include "models/panel/kernels/transport.h"

namespace gpubayes::panel {

// The stages that take nearly all of a logit's time are compiled for each unrolled extent.
template <class Scalar>
GPUBAYES_FN bool is_unrolled(const Pass<Scalar>& pass) {
  return pass.likelihood == Likelihood::kLogit &&
         (pass.stage == Stage::kUpdate || pass.stage == Stage::kPropose);
}

GPUBAYES_FN bool is_by_chain(Stage stage) { return stage < Stage::kMeasure; }

// Ends the sweep, and adds it to the posterior means.
template <class View, class Size>
GPUBAYES_FN void accept_and_record(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  accept_proposal(view, size, chain);
  if (!view.pass.recording) return;
  const Index state = view.state(chain);
  Real beta[Size::kCapacity];
  size.each([&](int j) { beta[j] = view.at(view.pass.current.beta, state, size.size)[j]; });
  apply_signs(view.pass, size, beta, beta);
  const auto sum = view.template at<WideOf<Real>>(view.pass.beta_sum, state, size.size);
  size.each([&](int j) { sum.add(j, Lanes<Real>::widen(beta[j])); });
}

// The other stages. The linear model exists only in double.
template <class View, class Size>
GPUBAYES_FN void run_rolled(const View& view, Size size, int chain) {
  const Stage stage = view.pass.stage;
  if (stage == Stage::kLabel) return move_label<Logit>(view, size, chain);
  if (stage == Stage::kAccept) return accept_and_record(view, size, chain);
  if (stage == Stage::kMetric) return build_metric(view, size);
  if (view.pass.likelihood == Likelihood::kLogit) return measure<Logit>(view, size);
  if constexpr (!is_single<typename View::Real>) {
    if (stage == Stage::kUpdate) return update_linear(view, size, chain);
    if (stage == Stage::kPropose) return propose<Linear>(view, size, chain);
    measure<Linear>(view, size);
  }
}

}  // namespace gpubayes::panel
