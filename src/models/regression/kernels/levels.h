// These are the moves of a grouping factor's levels, in the symbols of level.h.
//
// The stages kDrawMomentum, kLeapfrogStep and kAcceptReject make a Hamiltonian transition for each
// level, with mass matrix P. The other stages serve the transport move, which holds z fixed in
//   u = P^-1 s b + R'^-1 z,  b = b0 - C d,
// where d is the change in the coefficients and C is the coupling. docs/regression.md has the
// equations.
#pragma once

#include "gpubayes/linalg/draws.h"
#include "mcmc/leapfrog.h"
#include "mcmc/step_size.h"
#include "models/regression/kernels/level.h"
#include "models/regression/kernels/rows.h"

namespace gpubayes::regression {

template <class L>
GPUBAYES_FN Stream<typename L::Real> stream_of(const L& level) {
  const U64 lane = static_cast<U64>(level.kernel.first_level) * kChains + level.at.lane();
  return level.kernel.tick->template stream<typename L::Real>(level.kernel.move, lane);
}

template <class L, class Real>
GPUBAYES_FN typename L::Vector draw_normals(const L& level, Stream<Real>& stream) {
  typename L::Vector normals{};
  each_normal(level.extent(), stream, [&](int i, Real z) { normals[i] = z; });
  return normals;
}

// Between stages, `initial` holds the starting effects, `standardised` holds R^-1 times the
// momentum, and `scratch` holds the starting kinetic energy.
template <class L>
GPUBAYES_FN void hamiltonian_step(const L& level) {
  using Real = typename L::Real;
  // This is Stan's default target.
  constexpr double kTargetAcceptance = 0.8;
  const LevelKernel& kernel = level.kernel;
  const auto at = level.at;
  Stream<Real> stream = stream_of(level);
  const Pair<Real> uniforms = stream.uniforms();
  const Real log_step_size = at.load(kernel.log_step_size);
  const Leapfrog<Real> leapfrog(exp(log_step_size), uniforms.first);
  const auto u = level.load(kernel.effects), gradient = level.factor.solve_lower(level.gradient(u));
  const auto log_density = [&] {
    return level.scale * at.load(kernel.level_sums[level.width()]) -
           0.5 * level.dot(u, level.times_precision(u));
  };

  auto momentum = kernel.stage == LevelKernel::kDrawMomentum ? draw_normals(level, stream)
                                                             : level.load(kernel.standardised);
  if (kernel.stage == LevelKernel::kDrawMomentum) {
    level.store(kernel.initial, u);
    at.store(kernel.initial_log_density, log_density());
    at.store(kernel.scratch[0], 0.5 * level.dot(momentum, momentum));
  }
  const Real kick = leapfrog.kick(kernel.stage != LevelKernel::kLeapfrogStep);
  level.each([&](int i) { momentum[i] = mul_add(kick, gradient[i], momentum[i]); });
  if (kernel.stage != LevelKernel::kAcceptReject) {
    const auto velocity = level.factor.solve_upper(momentum);
    level.store(kernel.standardised, momentum);
    level.each(
        [&](int i) { at.store(kernel.effects[i], mul_add(leapfrog.drift, velocity[i], u[i])); });
    return;
  }

  const Real density_change = log_density() - at.load(kernel.initial_log_density);
  const Real accept_prob = kernel.tick->accept_prob(
      density_change + at.load(kernel.scratch[0]) - 0.5 * level.dot(momentum, momentum),
      density_change);
  level.each([&](int i) {
    at.store(kernel.effects[i],
             select(uniforms.second < accept_prob, u[i], at.load(kernel.initial[i])));
  });
  if (kernel.tick->gain > 0) {
    const StepSizeRule rule{kTargetAcceptance, kernel.max_log_step_size};
    at.store(kernel.log_step_size, rule.update(log_step_size, accept_prob, kernel.tick->gain));
  }
}

// Stores u = R'^-1 (R^-1 s b + z).
template <class L>
GPUBAYES_FN void apply_transport(const L& level, const typename L::Vector& b,
                                 const typename L::Vector& z) {
  const auto centre = level.factor.solve_lower(b);
  level.store(level.kernel.effects, level.factor.solve_upper(level.make([&](int i) {
    return mul_add(level.scale, centre[i], z[i]);
  })));
}

// Starts a transport move, by storing z = R^-1 (P u - s b) in `standardised`.
template <class L>
GPUBAYES_FN void start_transport(const L& level) {
  const LevelKernel& kernel = level.kernel;
  const auto u = level.load(kernel.effects), curvature_term = level.times_curvature(u),
             prior_term = level.times_precision(u);
  level.store(kernel.standardised, level.factor.solve_lower(level.make([&](int i) {
    return mul_add(level.scale, curvature_term[i] - level.at.load(kernel.linear_terms[i]),
                   prior_term[i]);
  })));
}

// Let F = log likelihood - u'Qu / 2 - log det R. This adds the level's share of F, without the log
// likelihood itself, and of the derivatives that F has through u, Q and R. It leaves -dF/db in
// `scratch`.
//
// Let g = dF/du, a = R^-1 g, w = R'^-1 a and m = P^-1 s b, and let T be the lower triangle of z a'
// with its diagonal halved. Then dF/dP is the symmetric part of -w m' - R'^-1 (T + I / 2) R^-1.
template <class L, class Real>
GPUBAYES_FN void backpropagate(const L& level, Real* sums) {
  const LevelKernel& kernel = level.kernel;
  const auto u = level.load(kernel.effects), z = level.load(kernel.standardised),
             noise = level.factor.solve_upper(z);
  const auto m = level.make([&](int i) { return u[i] - noise[i]; });
  const auto a = level.factor.solve_lower(level.gradient(u)), w = level.factor.solve_upper(a);
  level.each([&](int i) { level.at.store(kernel.scratch[i], -level.scale * w[i]); });

  // This adds the symmetric part of -left right' to the derivative with respect to Q.
  const auto subtract = [&](const typename L::Vector& left, const typename L::Vector& right) {
    level.each([&](int i) {
      level.extent().below(i + 1, [&](int j) {
        Real& sum = sums[LevelKernel::kPrecisionGradient + triangle(i) + j];
        sum = mul_add(Real(-0.5), mul_add(left[i], right[j], left[j] * right[i]), sum);
      });
    });
  };
  // The derivative with respect to s gets w'(P m - s H m) = w'Qm from b and from -w m'.
  Real scale_gradient = level.dot(w, level.times_precision(m));
  subtract(w, m);
  subtract(level.make([&](int i) { return 0.5 * u[i]; }), u);
  level.each([&](int k) {
    // These are column k of R'^-1, and row k of (T + I / 2) R^-1.
    const auto left =
        level.factor.solve_upper(level.make([&](int i) { return Real(i == k ? 1 : 0); }));
    const auto right = level.factor.solve_upper(level.make([&](int j) {
      return j < k ? z[k] * a[j] : j == k ? 0.5 * mul_add(z[k], a[k], Real(1)) : Real(0);
    }));
    subtract(left, right);
    scale_gradient = scale_gradient - level.scale * level.dot(left, level.times_curvature(right));
  });
  sums[LevelKernel::kScaleGradient] = sums[LevelKernel::kScaleGradient] + scale_gradient;
  sums[LevelKernel::kValue] =
      sums[LevelKernel::kValue] - 0.5 * level.dot(u, level.times_precision(u)) +
      level.sum([&](int i) { return log(level.factor.inverse_diagonal(i)); });
}

template <class Group, int capacity, bool exact>
GPUBAYES_FN void perform_with(const LevelKernel& kernel, Group group, int slice,
                              Width<capacity, exact> /*size*/) {
  using Real = typename Group::Real;
  constexpr int kMaxSums = LevelKernel::kPrecisionGradient + triangle(capacity);
  const int columns = kernel.coupling.columns, entries = triangle(kernel.width);
  const bool backpropagating =
      kernel.stage == LevelKernel::kStartTransport || kernel.stage == LevelKernel::kBackpropagate;
  Real sums[kMaxSums] = {};
  group.for_each_item(kernel.slices.begin(slice), kernel.slices.end(slice), [&](auto at) {
    const Level<Group, decltype(at), capacity, exact> level(kernel, at);
    if (backpropagating) {
      if (kernel.stage == LevelKernel::kStartTransport) start_transport(level);
      return backpropagate(level, sums);
    }
    if (kernel.stage < LevelKernel::kStartTransport) return hamiltonian_step(level);
    // A new z is a Gibbs draw of u, which is valid only if the log likelihood is exactly quadratic.
    if (kernel.stage == LevelKernel::kRedraw) {
      auto stream = stream_of(level);
      level.store(kernel.standardised, draw_normals(level, stream));
    }
    const auto b = level.make([&](int i) {
      const double* coupling = kernel.coupling.doubles + Index{i} * kernel.slices.items * columns;
      return at.load(kernel.linear_terms[i]) -
             Group::row_product(coupling, columns, kernel.change() + kernel.first_coupled * kChains,
                                at.rows(kernel.slices.all()));
    });
    apply_transport(level, b, level.load(kernel.standardised));
  });
  if (!backpropagating) return;
  const int count = exact ? kMaxSums : LevelKernel::kPrecisionGradient + entries;
  Extent<kMaxSums, exact>{count}.below(
      count, [&](int i) { group.store_sum(kernel.sums.at(i, slice), sums[i]); });
  level_products<Group>(kernel.coupling, kernel.scratch, kernel.width, kernel.slices, slice,
                        {kernel.sums[count], kernel.sums.items});
}

}  // namespace gpubayes::regression
