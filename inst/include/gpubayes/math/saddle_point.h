// Gamma functions and the Poisson and binomial terms, in the saddle-point form of Loader, "Fast and
// accurate computation of binomial probabilities", 2000. It has no cancellation for large counts.
#pragma once

#include "gpubayes/math/extended.h"

namespace gpubayes {

// log Gamma(1 + x) for x in [0, 1].
template <class Real>
GPUBAYES_FN Real log_gamma_1p(Real x) {
  return x * (x - 1) * detail::log_gamma_ratio(x);
}

// Gamma(x + 1) = (x / e)^x sqrt(width) exp(error), for x >= 0. From x = 1 on, width is 2 pi x and
// error is that of Stirling's formula. Below that width is 1, so that 0! is exact.
template <class Real>
struct Stirling {
  Real width, error;
};

template <class Real>
GPUBAYES_FN Stirling<Real> stirling(Real x) {
  const MaskOf<Real> small = x < 1;
  const Real inverse = 1 / max(x, Real(1));
  Real error = select(small, Real(0), inverse * detail::stirling_ratio(inverse));
  const MaskOf<Real> fraction = small && x > 0;
  if (any(fraction)) {
    const Real inside = select(fraction, x, Real(0.5));
    error = select(fraction, log_gamma_1p(inside) + inside * (1 - log(inside)), error);
  }
  return {select(small, Real(1), min(Real(2 * kPi) * x, Real(1.79e308))), error};
}

// log Gamma(x) for finite x > 0, to an absolute error of a few units of its largest term.
template <class Real>
GPUBAYES_OUTLINE Real log_gamma(Real x) {
  const Stirling<Real> parts = stirling(x);
  const Real log_x = log(x);
  return mul_add(x, log_x - 1, parts.error) +
         select(x < 1, -log_x, mul_add(Real(-0.5), log_x, Real(kLogSqrt2Pi)));
}

// x log(x / mean) + mean - x, for finite x >= 0 and mean >= 0.
template <class Real>
GPUBAYES_FN Extended<Real> deviance(Real x, Extended<Real> mean) {
  const Extended<Real> gap = exact_sum(mean.high, -x);
  const Extended<Real> sum = log_ratio(x, mean.high) * x + gap;
  // The mean's low part enters through two terms of a Taylor series.
  const Real shift = mean.low / mean.high;
  Extended<Real> result =
      exact_sum(sum.high, mul_add(shift, mul_add(Real(0.5) * x, shift, gap.high), sum.low));
  if (any(!is_finite(result.high) || x == 0)) {
    const Extended<Real> limit = select(x == 0, mean, extended(infinity<Real>()));
    const Extended<Real> plain = select(is_finite(sum.high) && mean.high > 0, sum, limit);
    result = select(x == 0, mean, select(is_finite(result.high), result, plain));
  }
  return result;
}

// (x / e)^x / Gamma(x + 1): the Poisson term at its own mean.
template <class Real>
GPUBAYES_FN Pair<Real> poisson_peak(Real x) {
  const Stirling<Real> parts = stirling(x);
  return {1 / sqrt(parts.width), -parts.error};
}

// mean^x exp(-mean) / Gamma(x + 1)
template <class Real>
GPUBAYES_OUTLINE Scaled<Real> poisson_term(Real x, Real mean) {
  const Pair<Real> peak = poisson_peak(x);
  return {peak.first, -deviance(x, extended(mean)) + peak.second};
}

// A probability and its complement, each to more than double precision.
template <class Real>
struct Split {
  Extended<Real> part, rest;

  GPUBAYES_FN static Split of(Real p) { return {extended(p), exact_sum(Real(1), -p)}; }

  // a / (a + b) and b / (a + b)
  GPUBAYES_FN static Split of(Real a, Real b) {
    const Real scale = select(max(a, b) > Real(1e300), Real(0.25), Real(1));
    const Extended<Real> total = exact_sum(a * scale, b * scale);
    return {extended(a * scale) / total, extended(b * scale) / total};
  }

  GPUBAYES_FN Split flipped(MaskOf<Real> where) const {
    return {select(where, rest, part), select(where, part, rest)};
  }
};

// The binomial term for a successes and b failures, at the probability a / (a + b).
template <class Real>
GPUBAYES_FN Pair<Real> binomial_peak(Real a, Real b, Stirling<Real> total) {
  const Stirling<Real> first = stirling(a), second = stirling(b);
  const Real larger = max(first.width, second.width), smaller = min(first.width, second.width);
  return {sqrt(total.width / larger / smaller), total.error - first.error - second.error};
}

// How far the log of that term falls at the probability p.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> binomial_deviance(Real a, Real b, const Split<Real>& p) {
  const Extended<Real> total = exact_sum(a, b);
  const auto share = [&](Extended<Real> part) {
    const Extended<Real> mean = part * total.high;
    return Extended<Real>{mean.high, mul_add(part.high, total.low, mean.low)};
  };
  return deviance(a, share(p.part)) + deviance(b, share(p.rest));
}

// Gamma(a + b + 1) / (Gamma(a + 1) Gamma(b + 1)) p^a (1 - p)^b
template <class Real>
GPUBAYES_OUTLINE Scaled<Real> binomial_term(Real a, Real b, const Split<Real>& p,
                                            Stirling<Real> total) {
  const Pair<Real> peak = binomial_peak(a, b, total);
  return {peak.first, -binomial_deviance(a, b, p) + peak.second};
}

}  // namespace gpubayes
