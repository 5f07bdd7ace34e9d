// One Hamiltonian move of a respondent's coefficients, given the population.
//
// The mass matrix M is the respondent's typical curvature plus the population's precision, so the
// target is close to a standard normal in whitened coordinates and a trajectory of length pi / 2
// reaches an almost independent point. With S the inverse of M's lower Cholesky factor and p the
// whitened momentum, a kick adds step S force to p, and a drift adds step S' p to beta.
#pragma once

#include "gpubayes/random/stream.h"
#include "kernels/hmnl_tile.h"

namespace gpubayes::hmnl {

constexpr double kTrajectory = 1.5707963267948966;
constexpr double kJitter = 0.2;
constexpr double kTargetAcceptance = 0.75;

template <class Real, class Size>
GPUBAYES_FN WideOf<Real> half_dot(Size size, const Real* a, const Real* b) {
  WideOf<Real> sum = Lanes<Real>::widen(Real(0));
  size.each([&](int j) { sum = sum + Lanes<Real>::widen(Real(0.5) * a[j] * b[j]); });
  return sum;
}

// Writes gradient - Q (beta - mean) to `force`. If `with_value`, also sets `energy` to minus the
// log prior density, less a constant.
template <class Real, class Size>
GPUBAYES_FN void add_prior(Size size, const ScalarOf<Real>* population, const Real* beta,
                           const Real* gradient, Real* force, bool with_value,
                           WideOf<Real>& energy) {
  const ScalarOf<Real>* precision = population + size.size;
  Real residual[Size::kCapacity];
  size.clear_spare(residual);
  size.each([&](int i) {
    residual[i] = beta[i] - population[i];
    Real pull = residual[i] * precision[triangle(i) + i];
    size.below(i, [&](int j) {
      const Real entry = Real(precision[triangle(i) + j]);
      pull = mul_add(entry, residual[j], pull);
      force[j] = mul_add(entry, residual[i], force[j]);
    });
    force[i] = pull;
  });
  if (with_value) energy = half_dot(size, force, residual);
  size.each([&](int j) { force[j] = gradient[j] - force[j]; });
}

// With pass.steps = 0 this only fills in the cached likelihood and gradient.
template <class View, class Size>
GPUBAYES_FN void update(const View& view, Size size, int chain) {
  using Real = typename View::Real;
  using Wide = WideOf<Real>;
  const Pass<ScalarOf<Real>>& pass = view.pass;
  const int k = size.size;
  const Index state = view.state(chain);
  const auto kept_beta = view.at(pass.beta, state, k);
  const auto kept_gradient = view.at(pass.gradient, state, k);
  const auto kept_value = view.template at<Wide>(pass.log_likelihood, state, 1);
  const auto log_step = view.at(pass.log_step, state, 1);
  const auto whitener = view.at(pass.whitener, view.tile, triangle(k));
  const ScalarOf<Real>* population = pass.population + chain * (k + triangle(k));

  Real beta[Size::kCapacity], gradient[Size::kCapacity], momentum[Size::kCapacity];
  size.clear_spare(beta);
  size.clear_spare(gradient);
  size.clear_spare(momentum);
  Stream<Real> stream(pass.key, subsequence(chain, Index{view.tile} * View::kLanes + view.lane),
                      pass.sweep);
  const Pair<Real> uniforms = stream.uniforms();
  Pair<Real> normals{Real(0), Real(0)};
  size.each([&](int j) {
    if (j % 2 == 0) normals = stream.normals();
    momentum[j] = j % 2 == 0 ? normals.first : normals.second;
    beta[j] = kept_beta[j];
    gradient[j] = kept_gradient[j];
  });
  const bool starting = pass.steps == 0;
  const Real step = exp(log_step[0]) * Real(kTrajectory) / Real(starting ? 1 : pass.steps) *
                    mul_add(uniforms.first, Real(2 * kJitter), Real(1 - kJitter));

  Wide value = kept_value[0];
  Wide start = value - half_dot(size, momentum, momentum);
  Wide prior_energy = Lanes<Real>::widen(Real(0));
  for (int leap = 0;; ++leap) {
    // Stops the compiler from holding both matrices in registers from one step to the next.
    asm volatile("" ::: "memory");
    const bool last = leap == pass.steps;
    if (leap > 0 || starting) value = log_likelihood(view, size, beta, gradient, last);
    Real force[Size::kCapacity];
    size.clear_spare(force);
    add_prior(size, population, beta, gradient, force, leap == 0 || last, prior_energy);
    if (leap == 0) start = start - prior_energy;

    const Real kick = leap == 0 || last ? Real(0.5) * step : step;
    const Real drift = last ? Real(0) : step;
    size.each([&](int i) {
      Real push = Real(0);
      size.below(i + 1, [&](int j) { push = mul_add(whitener[triangle(i) + j], force[j], push); });
      momentum[i] = mul_add(kick, push, momentum[i]);
      const Real move = drift * momentum[i];
      size.below(i + 1,
                 [&](int j) { beta[j] = mul_add(whitener[triangle(i) + j], move, beta[j]); });
    });
    if (last) break;
  }

  const Real gain =
      Lanes<Real>::narrow(value - prior_energy - half_dot(size, momentum, momentum) - start);
  const Real chance = select(is_finite(gain), exp(min(gain, Real(0))), Real(0));
  const MaskOf<Real> accept = uniforms.second < chance || MaskOf<Real>(starting);
  kept_value.set(0, select(accept, value, kept_value[0]));
  size.each([&](int j) {
    beta[j] = select(accept && MaskOf<Real>(!starting), beta[j], kept_beta[j]);
    kept_beta.set(j, beta[j]);
    kept_gradient.set(j, select(accept, gradient[j], kept_gradient[j]));
  });

  if (pass.adaptation > 0) {
    const Real change = pass.adaptation * (chance - Real(kTargetAcceptance));
    log_step.set(0, min(log_step[0] + change, Real(0)));
  }
  if (pass.recording) {
    const auto sum = view.template at<Wide>(pass.beta_sum, state, k);
    size.each([&](int j) { sum.add(j, Lanes<Real>::widen(beta[j])); });
    view.template at<Wide>(pass.accept_sum, state, 1).add(0, Lanes<Real>::widen(chance));
  }
}

}  // namespace gpubayes::hmnl
