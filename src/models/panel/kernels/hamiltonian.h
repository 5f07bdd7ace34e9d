// One transition of Hamiltonian Monte Carlo for a unit's coefficients, given the population.
//
// The mass matrix is the unit's typical curvature plus the population's precision, so the
// target is close to a standard normal in whitened coordinates.
#pragma once

#include "mcmc/leapfrog.h"
#include "mcmc/step_size.h"
#include "models/panel/kernels/mass_correction.h"
#include "models/panel/kernels/prior.h"

namespace gpubayes::panel {

// For a standard normal, a trajectory of this length ends at an independent point.
constexpr double kUnitTrajectoryLength = kPi / 2;
// The number of steps is fixed, so a higher target shortens the trajectory of a unit whose
// posterior is far from normal, and a lower one leaves it stuck more often.
constexpr double kUnitTargetAcceptProb = 0.75;

template <class Likelihood, class Tile, class Size>
GPUBAYES_FN void update_hamiltonian(const Tile& tile, Size size, int chain) {
  using Real = typename Tile::Real;
  using Wide = WideOf<Real>;
  const Arguments<ScalarOf<Real>>& args = tile.args;
  const int k = size.size;
  const Index state = tile.state(chain);
  const auto stored_beta = own_entries<Real>(tile, size, args.current.beta, state);
  const auto stored_gradient = own_entries<Real>(tile, size, args.current.gradient, state);
  const auto stored_value = tile.template at<Wide>(args.current.log_likelihood, state, 1);
  const auto log_step_size = tile.at(args.log_step_size, state, 1);
  const auto inverse_factor = tile.at(args.inverse_cholesky, tile.index, triangle(k));

  VectorOf<Real, Size> beta, gradient, momentum;
  prepare(size, kBeta, beta);
  prepare(size, kGradient, gradient);
  prepare(size, kMomentum, momentum);
  Stream<Real> stream = tile.stream(chain);
  const Pair<Real> uniforms = stream.uniforms();
  draw_normals(rolled_on_cpu(size), stream, momentum);
  size.each([&](int j) {
    beta[j] = stored_beta[j];
    gradient[j] = stored_gradient[j];
  });
  const Leapfrog<Real> leapfrog(
      exp(log_step_size[0]) * Real(kUnitTrajectoryLength) / Real(args.leapfrog_steps),
      uniforms.first);

  const bool corrected = is_corrected(tile, chain);
  Wide value = stored_value[0];
  Wide initial_log_joint = value - half_dot(size, momentum, momentum);
  Wide prior_energy = Lanes<Real>::widen(Real(0));
  for (int step = 0;; ++step) {
    // This stops the compiler from holding both matrices in registers from one step to the next.
    asm volatile("" ::: "memory");
    const bool last = step == args.leapfrog_steps, at_an_end = step == 0 || last;
    if (step > 0) value = log_likelihood<Likelihood>(tile, size, chain, beta, gradient, last);
    VectorOf<Real, Size> posterior_gradient;
    prepare(size, kPosteriorGradient, posterior_gradient);
    prior_energy = add_prior(tile, size, chain, beta, gradient, posterior_gradient, at_an_end);
    if (step == 0) initial_log_joint = initial_log_joint - prior_energy;
    if (corrected) correct_gradient(tile, size, chain, posterior_gradient);
    // The gradient is not needed until the next step, so its memory takes the change in position.
    // The last step only kicks, and so leaves the gradient as it is.
    if (!last) size.each([&](int j) { gradient[j] = Real(0); });
    kick_and_drift(size, inverse_factor, posterior_gradient, leapfrog.kick(at_an_end),
                   last ? Real(0) : leapfrog.drift, momentum, gradient);
    if (last) break;
    if (corrected) {
      add_corrected_move(tile, size, chain, gradient, beta);
    } else {
      size.each([&](int j) { beta[j] = beta[j] + gradient[j]; });
    }
  }

  const Real accept_prob = acceptance_probability(Lanes<Real>::narrow(
      value - prior_energy - half_dot(size, momentum, momentum) - initial_log_joint));
  const MaskOf<Real> accept = uniforms.second < accept_prob && tile.has_unit();
  store_state(tile, size, chain, args.current, accept, beta, gradient, value);

  if (!writes_scalars(size)) return;
  if (args.gain > 0) {
    const StepSizeRule rule{kUnitTargetAcceptProb, 0};
    log_step_size.set(0, rule.update(log_step_size[0], accept_prob, args.gain));
  }
  add_to_monitor(tile, chain, accept_prob);
}

}  // namespace gpubayes::panel
