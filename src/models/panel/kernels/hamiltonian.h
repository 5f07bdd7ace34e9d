// One Hamiltonian move of a respondent's logit coefficients, given the population.
//
// The mass matrix is the respondent's typical curvature plus the population's precision, so the
// target is close to a standard normal in whitened coordinates and a trajectory of length pi / 2
// reaches an almost independent point.
#pragma once

#include "mcmc/leapfrog.h"
#include "models/panel/kernels/logit.h"
#include "models/panel/kernels/mass_correction.h"
#include "models/panel/kernels/prior.h"

namespace gpubayes::panel {

constexpr double kTrajectory = kPi / 2;
constexpr double kTargetAcceptance = 0.75;

template <class Model, class View, class Size>
GPUBAYES_FN void update_hamiltonian(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  using Wide = WideOf<Real>;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const int k = size.size;
  const Index state = view.state(chain);
  const auto kept_beta = view.at(pass.current.beta, state, k);
  const auto kept_gradient = view.at(pass.current.gradient, state, k);
  const auto kept_value = view.template at<Wide>(pass.current.log_likelihood, state, 1);
  const auto log_step = view.at(pass.log_step, state, 1);
  const auto whitener = view.at(pass.whitener, view.tile, triangle(k));

  Real beta[Size::kCapacity], gradient[Size::kCapacity], momentum[Size::kCapacity];
  size.clear_spare(beta);
  size.clear_spare(gradient);
  size.clear_spare(momentum);
  Stream<Real> stream = view.stream(chain);
  const Pair<Real> uniforms = stream.uniforms();
  draw_normals(size, stream, momentum);
  size.each([&](int j) {
    beta[j] = kept_beta[j];
    gradient[j] = kept_gradient[j];
  });
  const Leapfrog<Real> leapfrog(exp(log_step[0]) * Real(kTrajectory) / Real(pass.steps),
                                uniforms.first);

  Wide value = kept_value[0];
  Wide start = value - half_dot(size, momentum, momentum);
  Wide prior_energy = Lanes<Real>::widen(Real(0));
  for (int leap = 0;; ++leap) {
    // Stops the compiler from holding both matrices in registers from one step to the next.
    asm volatile("" ::: "memory");
    const bool last = leap == pass.steps, end = leap == 0 || last;
    if (leap > 0) value = Model::evaluate(view, size, chain, beta, gradient, last);
    Real force[Size::kCapacity];
    size.clear_spare(force);
    prior_energy = add_prior(view, size, chain, beta, gradient, force, end);
    if (leap == 0) start = start - prior_energy;
    if (pass.corrections != nullptr) correct_force(view, size, chain, force);
    // The gradient is spent until the next step, so the move takes its place. The last step has no
    // move, and adds 0.
    if (!last) size.each([&](int j) { gradient[j] = Real(0); });
    kick_and_drift(size, whitener, force, leapfrog.kick(end), last ? Real(0) : leapfrog.drift,
                   momentum, gradient);
    if (last) break;
    if (pass.corrections != nullptr) {
      add_corrected_move(view, size, chain, gradient, beta);
    } else {
      size.each([&](int j) { beta[j] = beta[j] + gradient[j]; });
    }
  }

  const Real chance = acceptance(
      Lanes<Real>::narrow(value - prior_energy - half_dot(size, momentum, momentum) - start));
  const MaskOf<Real> accept = uniforms.second < chance && view.present();
  store_state(view, size, chain, pass.current, accept, beta, gradient, value);

  if (pass.adaptation > 0) {
    const Real change = pass.adaptation * (chance - Real(kTargetAcceptance));
    log_step.set(0, min(log_step[0] + change, Real(0)));
  }
  record_monitor(view, chain, chance);
}

}  // namespace gpubayes::panel
