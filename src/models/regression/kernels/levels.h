// The moves of a grouping factor's levels, in the symbols of level.h.
//
// Launch, leap and land are Hamiltonian Monte Carlo for each level, with mass P. The other stages
// serve the transport move, which holds z fixed in u = P^-1 s b + R'^-1 z. There b = b0 - C d,
// where d is the change in the coefficients and C is the coupling.
#pragma once

#include "gpubayes/random/stream.h"
#include "mcmc/leapfrog.h"
#include "models/regression/kernels/level.h"
#include "models/regression/kernels/rows.h"

namespace gpubayes::glm {

template <class L>
GPUBAYES_FN Stream<typename L::Real> stream_of(const L& level) {
  return {level.task.key, level.task.subsequence + level.at.lane(), level.task.epoch};
}

template <class L, class Real>
GPUBAYES_FN typename L::Vector draw_normals(const L& level, Stream<Real>& stream) {
  Pair<Real> pair{Real(0), Real(0)};
  return level.make([&](int i) {
    if (i % 2 == 0) pair = stream.normals();
    return i % 2 == 0 ? pair.first : pair.second;
  });
}

// The start is saved in `anchor`, and the whitened momentum in `white`.
template <class L>
GPUBAYES_FN void hamiltonian_step(const L& level) {
  using Real = typename L::Real;
  constexpr double kTargetAcceptance = 0.8;
  const Levels& task = level.task;
  const auto at = level.at;
  Stream<Real> stream = stream_of(level);
  const Pair<Real> uniforms = stream.uniforms();
  const Real log_angle = at.load(task.log_angle);
  const Leapfrog<Real> leapfrog(exp(log_angle), uniforms.first);
  const auto u = level.load(task.effects), force = level.whiten(level.gradient(u));
  const auto log_density = [&] {
    return level.scale * at.load(task.level_sums[level.width()]) -
           0.5 * level.dot(u, level.times_precision(u));
  };

  auto momentum =
      task.stage == Levels::kLaunch ? draw_normals(level, stream) : level.load(task.white);
  if (task.stage == Levels::kLaunch) {
    level.store(task.anchor, u);
    at.store(task.energy, log_density());
    at.store(task.scratch[0], 0.5 * level.dot(momentum, momentum));
  }
  const Real kick = leapfrog.kick(task.stage != Levels::kLeap);
  level.each([&](int i) { momentum[i] = mul_add(kick, force[i], momentum[i]); });
  if (task.stage != Levels::kLand) {
    const auto velocity = level.colour(momentum);
    level.store(task.white, momentum);
    level.each(
        [&](int i) { at.store(task.effects[i], mul_add(leapfrog.drift, velocity[i], u[i])); });
    return;
  }

  const Real rise = log_density() - at.load(task.energy);
  Real chance = acceptance(rise + at.load(task.scratch[0]) - 0.5 * level.dot(momentum, momentum));
  if (task.climbing) chance = select(rise > 0 && is_finite(rise), Real(1), chance);
  level.each([&](int i) {
    at.store(task.effects[i], select(uniforms.second < chance, u[i], at.load(task.anchor[i])));
  });
  if (task.gain > 0) {
    at.store(task.log_angle,
             min(log_angle + task.gain * (chance - kTargetAcceptance), Real(task.most_log_angle)));
  }
}

// R^-1 s b + z, coloured
template <class L>
GPUBAYES_FN void place(const L& level, const typename L::Vector& b, const typename L::Vector& z) {
  const auto centre = level.whiten(b);
  level.store(
      level.task.effects,
      level.colour(level.make([&](int i) { return mul_add(level.scale, centre[i], z[i]); })));
}

// The rows' working scores have been summed. Drawing z afresh is a Gibbs draw of u, and is right
// only if the likelihood is exactly quadratic.
template <class L>
GPUBAYES_FN void anchor(const L& level) {
  const Levels& task = level.task;
  const auto u = level.load(task.effects), bend = level.times_curvature(u);
  const auto slope = level.load(task.level_sums);
  const auto b = level.make([&](int i) { return slope[i] + bend[i]; });
  level.store(task.anchor, b);
  if (task.stage == Levels::kAnchorAfresh) {
    auto stream = stream_of(level);
    level.store(task.white, draw_normals(level, stream));
  } else {
    // z = R^-1 (P u - s b)
    const auto white = level.whiten(level.gradient(u));
    level.each([&](int i) { level.at.store(task.white[i], -white[i]); });
  }
}

// Adds the level's part of F = log likelihood - u'Qu / 2 - log det R, without the likelihood's own
// value, and of the slopes that F has through u, Q and R. Leaves -dF/db in `scratch`.
//
// With g = dF/du, a = R^-1 g, w = R'^-1 a, m = P^-1 s b, and T the lower triangle of z a' with its
// diagonal halved, dF/dP is the symmetric part of -w m' - R'^-1 (T + I / 2) R^-1.
template <class L, class Real>
GPUBAYES_FN void pull_back(const L& level, Real* sums) {
  const Levels& task = level.task;
  const auto u = level.load(task.effects), z = level.load(task.white), noise = level.colour(z);
  const auto m = level.make([&](int i) { return u[i] - noise[i]; });
  const auto a = level.whiten(level.gradient(u)), w = level.colour(a);
  level.each([&](int i) { level.at.store(task.scratch[i], -level.scale * w[i]); });

  // Adds the symmetric part of -left right' to dF/dP, which reaches both Q and s.
  const auto subtract = [&](const typename L::Vector& left, const typename L::Vector& right) {
    level.each([&](int i) {
      level.below(i + 1, [&](int j) {
        Real& sum = sums[Levels::kPrecisionSlope + triangle(i) + j];
        sum = mul_add(Real(-0.5), mul_add(left[i], right[j], left[j] * right[i]), sum);
      });
    });
  };
  // Through s, -w m' and the slope in b leave w'(P m - s H m) = w'Qm.
  Real scale_slope = level.dot(w, level.times_precision(m));
  subtract(w, m);
  subtract(level.make([&](int i) { return 0.5 * u[i]; }), u);
  level.each([&](int k) {
    // Column k of R'^-1, and row k of (T + I / 2) R^-1.
    const auto left = level.colour(level.make([&](int i) { return Real(i == k ? 1 : 0); }));
    const auto right = level.colour(level.make([&](int j) {
      return j < k ? z[k] * a[j] : j == k ? 0.5 * mul_add(z[k], a[k], Real(1)) : Real(0);
    }));
    subtract(left, right);
    scale_slope = scale_slope - level.scale * level.dot(left, level.times_curvature(right));
  });
  sums[Levels::kScaleSlope] = sums[Levels::kScaleSlope] + scale_slope;
  sums[Levels::kValue] = sums[Levels::kValue] - 0.5 * level.dot(u, level.times_precision(u)) +
                         level.sum([&](int i) { return log(level.root[triangle(i) + i]); });
}

template <class Crew, int capacity, bool exact>
GPUBAYES_FN void perform_with(const Levels& task, Crew crew, int slice,
                              Width<capacity, exact> /*size*/) {
  using Real = typename Crew::Real;
  constexpr int kMostSums = Levels::kPrecisionSlope + triangle(capacity);
  const int columns = task.coupling.columns, entries = triangle(task.width);
  Real sums[kMostSums] = {};
  crew.each(task.slices.begin(slice), task.slices.end(slice), [&](auto at) {
    const Level<Crew, decltype(at), capacity, exact> level(task, at);
    if (task.stage == Levels::kPullBack) {
      pull_back(level, sums);
    } else if (task.stage == Levels::kPlace) {
      const auto b = level.make([&](int i) {
        const double* coupling = task.coupling.doubles + Index{i} * task.slices.items * columns;
        const double* change = task.parameters + (1 + entries) * kChains;
        return at.load(task.anchor[i]) - row_product<Crew>(coupling, columns, change, at);
      });
      place(level, b, level.load(task.white));
    } else if (task.stage == Levels::kAnchor || task.stage == Levels::kAnchorAfresh) {
      anchor(level);
    } else {
      hamiltonian_step(level);
    }
  });
  if (task.stage != Levels::kPullBack) return;
  const int count = exact ? kMostSums : Levels::kPrecisionSlope + entries;
  Extent<kMostSums, exact>{count}.below(
      count, [&](int i) { crew.total(task.sums.at(i, slice), sums[i]); });
  column_products(crew, task.coupling.doubles, columns, task.width, task.scratch, task.slices,
                  slice, {task.sums[count], task.sums.items});
}

}  // namespace gpubayes::glm
