// Gamma functions and the Poisson and binomial terms, in the saddle-point form of Loader, "Fast and
// accurate computation of binomial probabilities", 2000. It has no cancellation for large counts.
#pragma once

#include "gpubayes/math/extended.h"

namespace gpubayes {

// Below this a point, a share or a mean is held through its logarithm, and a shape is raised.
constexpr double kLeastPoint = 1e-280;

// log Gamma(1 + x) for x in [0, 1].
template <class Real>
GPUBAYES_FN Real log_gamma_1p(Real x) {
  return x * (x - 1) * detail::log_gamma_ratio(x);
}

// Gamma(x + 1) = (x / e)^x sqrt(width) exp(error), for x >= 0. From x = 1 on, width is 2 pi x and
// error is that of Stirling's formula. Below that width is 1, so that 0! is exact. Where
// width would overflow, error takes up the excess.
template <class Real>
struct Stirling {
  Real width, error;
};

template <class Real>
GPUBAYES_FN Stirling<Real> stirling(Real x) {
  const MaskOf<Real> small = x < 1;
  const Real inverse = 1 / max(x, Real(1));
  Real error = select(small, Real(0), inverse * detail::stirling_ratio(inverse));
  constexpr double kLargest = 2.8e307;
  const MaskOf<Real> fraction = small && x > 0, huge = x > Real(kLargest);
  if (any(fraction || huge)) {
    const Real inside = select(fraction, x, Real(0.5));
    const Real logarithm = log(select(huge && is_finite(x), x * Real(1 / kLargest), inside));
    error = when(fraction, log_gamma_1p(inside) + inside * (1 - logarithm))
                .when(huge && is_finite(x), Real(0.5) * logarithm)
                .otherwise(error);
  }
  return {select(small, Real(1), Real(2 * kPi) * min(x, Real(kLargest))), error};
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

// share times total, as a mean for deviance().
template <class Real>
GPUBAYES_FN Extended<Real> share_of(Extended<Real> share, Extended<Real> total) {
  const Extended<Real> mean = share * total.high;
  return {mean.high, mul_add(share.high, total.low, mean.low)};
}

// The deviance of x from a mean of share total exp(beyond), even where that underflows. It is
// deviance(x, share_of(share, total)) unless the mean is below kLeastPoint or `beyond` is not 0.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> share_deviance(Real x, Extended<Real> share, Extended<Real> total,
                                               Extended<Real> beyond) {
  Extended<Real> mean = share_of(share, total), log_mean = mean;
  const MaskOf<Real> tiny =
      (mean.high < Real(kLeastPoint) || beyond.high != 0) && share.high > 0 && total.high > 0;
  if (any(tiny)) {
    log_mean = outlined_log(share.high) + outlined_log(total.high) + beyond;
    mean = select(tiny, extended(Scaled<Real>{Real(1), log_mean}.value()), mean);
  }
  const Extended<Real> plain = deviance(x, mean);
  if (!any(tiny)) return plain;
  return select(tiny && mean.high < Real(kLeastPoint) && x > 0,
                (outlined_log(x) - log_mean + Real(-1)) * x + mean.high, plain);
}

// A probability and its complement, each to more than double precision. The smaller is to be
// multiplied by exp(beyond), which is 1 unless the product is below kLeastPoint.
template <class Real>
struct Split {
  Extended<Real> part, rest, beyond;

  GPUBAYES_FN static Split of(Real p) {
    return {extended(p), exact_sum(Real(1), -p), extended(Real(0))};
  }

  // a / (a + b) and b / (a + b), where neither underflows.
  GPUBAYES_FN static Split of(Real a, Real b) {
    const Real scale = select(max(a, b) > Real(1e300), Real(0.25), Real(1));
    const Extended<Real> total = exact_sum(a * scale, b * scale);
    return {extended(a * scale) / total, extended(b * scale) / total, extended(Real(0))};
  }

  // The same for a and b of any size.
  GPUBAYES_FN static Split of_any(Real a, Real b) {
    const MaskOf<Real> extreme = min(a, b) < Real(kLeastPoint) * max(max(a, b), Real(1));
    return any(extreme) ? of(a, b).mended(extreme, Real(1), a, b) : of(a, b);
  }

  // The probability whose odds are a b / c.
  GPUBAYES_FN static Split of_odds(Real a, Real b, Real c) {
    const Real ratio = b / c, odds = a * ratio;
    const MaskOf<Real> extreme =
        min(ratio, odds) < Real(kLeastPoint) || odds > Real(1 / kLeastPoint);
    return any(extreme) ? of(odds, Real(1)).mended(extreme, a, b, c) : of(odds, Real(1));
  }

  GPUBAYES_FN Extended<Real> beyond_part() const {
    return select(part.high < rest.high, beyond, extended(Real(0)));
  }
  GPUBAYES_FN Extended<Real> beyond_rest() const {
    return select(part.high < rest.high, extended(Real(0)), beyond);
  }

 private:
  // Takes the odds a b / c through their logarithm, in the extreme lanes where that is finite.
  GPUBAYES_OUTLINE Split mended(MaskOf<Real> extreme, Real a, Real b, Real c) const {
    extreme = extreme && min(a, min(b, c)) > 0 && is_finite(max(a, max(b, c)));
    const Extended<Real> log_odds = log_ratio(b, c) + outlined_log(a);
    const MaskOf<Real> low = log_odds.high < 0;
    const Extended<Real> log_small = select(low, log_odds, -log_odds);
    const Real small = max(Scaled<Real>{Real(1), log_small}.value(), Real(kLeastPoint));
    const Split held = of(select(low, small, Real(1)), select(low, Real(1), small));
    return {select(extreme, held.part, part), select(extreme, held.rest, rest),
            select(extreme && small == Real(kLeastPoint), log_small - outlined_log(small), beyond)};
  }
};

// The binomial term for a successes and b failures, at the probability a / (a + b).
template <class Real>
GPUBAYES_FN Pair<Real> binomial_peak(Real a, Real b, Stirling<Real> total) {
  const Stirling<Real> first = stirling(a), second = stirling(b);
  const Real larger = max(first.width, second.width), smaller = min(first.width, second.width);
  return {sqrt(total.width / larger / smaller), total.error - first.error - second.error};
}

namespace detail {

// The deviance is proportional to the counts, so they are halved where their sum overflows.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> extreme_binomial_deviance(Real a, Real b, const Split<Real>& p) {
  const MaskOf<Real> huge = !is_finite(a + b);
  const Real scale = select(huge, Real(0.5), Real(1));
  const Extended<Real> total = exact_sum(a * scale, b * scale);
  const Extended<Real> sum = share_deviance(a * scale, p.part, total, p.beyond_part()) +
                             share_deviance(b * scale, p.rest, total, p.beyond_rest());
  return select(huge, Extended<Real>{2 * sum.high, 2 * sum.low}, sum);
}

}  // namespace detail

// How far the log of that term falls at the probability p.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> binomial_deviance(Real a, Real b, const Split<Real>& p) {
  const Extended<Real> total = exact_sum(a, b);
  const Real least = min(p.part.high, p.rest.high) * min(total.high, Real(1));
  if (any((least <= Real(2 * kLeastPoint) && total.high > 0) || total.high == infinity<Real>())) {
    return detail::extreme_binomial_deviance(a, b, p);
  }
  return deviance(a, share_of(p.part, total)) + deviance(b, share_of(p.rest, total));
}

// Gamma(a + b + 1) / (Gamma(a + 1) Gamma(b + 1)) p^a (1 - p)^b
template <class Real>
GPUBAYES_OUTLINE Scaled<Real> binomial_term(Real a, Real b, const Split<Real>& p,
                                            Stirling<Real> total) {
  const Pair<Real> peak = binomial_peak(a, b, total);
  return {peak.first, -binomial_deviance(a, b, p) + peak.second};
}

}  // namespace gpubayes
