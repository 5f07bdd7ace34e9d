// This file has the probabilities of 2 by 2 tables with fixed margins. A table is its four cells by
// rows, so that cells 0 and 3 are opposite.
#pragma once

#include "gpubayes/math/saddle_point.h"

namespace gpubayes {

// Returns cell 0 minus its expected count.
template <class Real>
GPUBAYES_OUTLINE Real table_excess(const Real* cells) {
  const Extended<Real> total = exact_sum(cells[0], cells[3]) + cells[1] + cells[2];
  const auto product = [&](Real a, Real b) { return extended(max(a, b)) / total * min(a, b); };
  return (product(cells[0], cells[3]) - product(cells[1], cells[2])).value();
}

// Returns the probability of a table whose total is above 2^53, so that its margins are rounded.
// Each cell differs from its expected count by the same excess, which keeps the digits that they
// lose.
template <class Real>
GPUBAYES_OUTLINE Scaled<Real> huge_table_mass(const Real* cells) {
  const Real rows[] = {cells[0] + cells[1], cells[2] + cells[3]};
  const Real columns[] = {cells[0] + cells[2], cells[1] + cells[3]};
  const Real total = rows[0] + rows[1], excess = table_excess(cells);
  const Real counts[] = {cells[0], cells[1], cells[2],   cells[3],  total,
                         rows[0],  rows[1],  columns[0], columns[1]};
  Extended<Real> exponent = extended(Real(0));
  for (int i = 0; i < 9; ++i) {
    const Pair<Real> peak = poisson_peak(counts[i]);
    const Extended<Real> log_peak = outlined_log(peak.first) + peak.second;
    exponent = exponent + (i < 5 ? log_peak : -log_peak);
  }
  for (int i = 0; i < 4; ++i) {
    const Real row = rows[i / 2], column = columns[i % 2];
    const Extended<Real> expected = select(abs(excess) < Real(0.5) * cells[i],
                                           exact_sum(cells[i], i % 3 == 0 ? -excess : excess),
                                           extended(max(row, column) / total * min(row, column)));
    exponent = exponent - deviance(cells[i], expected);
  }
  return {Real(1), exponent};
}

// A tail is a table and all that follow it, when each step takes one from the opposite cells a and
// b, and adds one to c and d. These functions give its probability over that of its first table.

namespace detail {

// The cells must be above 1e6, and the first terms must fall by less than 1%. By Stirling's series,
// the log of term t is a polynomial in t. The sum is the integral of the terms, with the
// Euler-Maclaurin corrections. The integral is by the trapezoid rule in u, where
// t = width exp(u - exp(-u)).
template <class Real>
GPUBAYES_OUTLINE Real integrate_tables(Real a, Real b, Real c, Real d) {
  const Extended<Real> centres[] = {exact_sum(a, Real(0.5)), exact_sum(b, Real(0.5)),
                                    exact_sum(c, Real(0.5)), exact_sum(d, Real(0.5))};
  const Extended<Real> falling = centres[0] / centres[2], rising = centres[3] / centres[1];
  Real slope = log1p((rising - falling).value() / falling.high), curvature = Real(0);
  for (int i = 0; i < 4; ++i) {
    const Real inverse = 1 / centres[i].high, correction = inverse * inverse / 24;
    slope = slope + (i < 2 ? -correction : correction);
    curvature = curvature + inverse * (1 - 2 * correction);
  }
  // The log of the term at t = width s is -(power[0] s + power[1] s^2 + ...).
  const Real width = 1 / (abs(slope) + sqrt(curvature));
  Real power[7] = {slope * width, Real(0.5) * curvature * width * width};
  for (int n = 2; n < 7; ++n) power[n] = Real(0);
  for (int i = 0; i < 4; ++i) {
    const Real ratio = (i < 2 ? width : -width) / centres[i].high;
    Real term = width * abs(ratio);
    for (int n = 2; n < 7; ++n) {
      term = term * ratio;
      power[n] = power[n] + term / Real(n * (n + 1));
    }
  }
  Real integral = Real(0);
  for (int node = -38; node <= 38; ++node) {
    const Real decay = exp(Real(-0.1 * node)), s = exp(-decay) / decay;
    integral = mul_add(s * (1 + decay), exp(-s * polynomial(s, power)), integral);
  }
  const Real third =
      slope * (3 * curvature - slope * slope) - 6 * power[2] / (width * width * width);
  return Real(0.1) * width * integral + (Real(0.5) + slope / 12 + third / 720);
}

}  // namespace detail

// The steps must lead away from the mean. Adding the terms takes up to 9 standard deviations of
// steps, so where there would be more than 9,000 they are integrated.
template <class Real>
GPUBAYES_FN Real sum_tables(Real a, Real b, Real c, Real d, Real variance, MaskOf<Real> active) {
  // The cells b and d are counted in a unit that keeps the products finite.
  const Real unit = select(c * d > Real(1e290), Real(0x1p-1022), Real(1));
  const MaskOf<Real> slow =
      active && variance > Real(1e6) && a * (b * unit) > Real(0.99) * c * (d * unit);
  const Real integral = any(slow) ? detail::integrate_tables(a, b, c, d) : Real(0);
  active = active && !slow;
  b = b * unit;
  d = d * unit;
  Real term = select(active, Real(1), Real(0));
  Extended<Real> sum = extended(Real(1));
  constexpr int kMaxRounds = 4096;  // A round adds four terms, so this covers the 9,000.
  for (int round = 0; round < kMaxRounds && any(active); ++round) {
    Real part = Real(0);
    for (int step = 0; step < 4; ++step, a = a - 1, b = b - unit) {
      c = c + 1;
      d = d + unit;
      term = term * (a * b / (c * d));
      part = part + term;
    }
    sum = sum + select(active, part, Real(0));
    active = active && term * c * d > Real(0x1p-55) * sum.high * (c * d - a * b);
  }
  return when(slow, integral).nan_if(active).otherwise(sum.value());
}

}  // namespace gpubayes
