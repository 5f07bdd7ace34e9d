// Gamma functions and the Poisson and binomial probabilities use the saddle-point form of Loader,
// "Fast and accurate computation of binomial probabilities", 2000. It has no cancellation for large
// counts.
#pragma once

#include "gpubayes/math/extended.h"

namespace gpubayes {

// A value below this is near enough to underflow for products with it to lose digits. Such an
// argument, proportion or mean is held through its logarithm, and such a shape is rescaled.
constexpr double kLogScaleBelow = 1e-280;

// Returns log Gamma(1 + x) for x in [0, 1].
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
  constexpr double kLargest = 2.8e307;  // 2 pi times this is just finite.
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

// Returns log Gamma(x) for finite x > 0, to an absolute error of a few ulps of its largest term.
template <class Real>
GPUBAYES_OUTLINE Real log_gamma(Real x) {
  const Stirling<Real> parts = stirling(x);
  const Real log_x = log(x);
  return mul_add(x, log_x - 1, parts.error) +
         select(x < 1, -log_x, mul_add(Real(-0.5), log_x, Real(kLogSqrt2Pi)));
}

// Returns x log(x / mean) + mean - x, for finite x >= 0 and mean >= 0.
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

// Returns (x / e)^x / Gamma(x + 1), the Poisson probability of x at a mean of x, as a factor and an
// exponent.
template <class Real>
GPUBAYES_FN Pair<Real> poisson_peak(Real x) {
  const Stirling<Real> parts = stirling(x);
  return {1 / sqrt(parts.width), -parts.error};
}

// Returns mean^x exp(-mean) / Gamma(x + 1).
template <class Real>
GPUBAYES_OUTLINE Scaled<Real> poisson_term(Real x, Real mean) {
  const Pair<Real> peak = poisson_peak(x);
  return {peak.first, -deviance(x, extended(mean)) + peak.second};
}

// Returns share times total, as a mean for deviance().
template <class Real>
GPUBAYES_FN Extended<Real> share_of(Extended<Real> share, Extended<Real> total) {
  const Extended<Real> mean = share * total.high;
  return {mean.high, mul_add(share.high, total.low, mean.low)};
}

// Returns the deviance of x from a mean of share total exp(log_scale), even where that underflows.
// It is deviance(x, share_of(share, total)) unless the mean is below kLogScaleBelow or `log_scale`
// is not 0.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> share_deviance(Real x, Extended<Real> share, Extended<Real> total,
                                               Extended<Real> log_scale) {
  Extended<Real> mean = share_of(share, total), log_mean = mean;
  const MaskOf<Real> tiny =
      (mean.high < Real(kLogScaleBelow) || log_scale.high != 0) && share.high > 0 && total.high > 0;
  if (any(tiny)) {
    log_mean = outlined_log(share.high) + outlined_log(total.high) + log_scale;
    mean = select(tiny, extended(Scaled<Real>{Real(1), log_mean}.value()), mean);
  }
  const Extended<Real> plain = deviance(x, mean);
  if (!any(tiny)) return plain;
  return select(tiny && mean.high < Real(kLogScaleBelow) && x > 0,
                (outlined_log(x) - log_mean + Real(-1)) * x + mean.high, plain);
}

// This holds a probability, `part`, and its complement, `rest`, each to more than double precision.
// The smaller is to be multiplied by exp(log_scale), which is 1 unless the product is below
// kLogScaleBelow.
template <class Real>
struct Proportion {
  Extended<Real> part, rest, log_scale;

  GPUBAYES_FN static Proportion of(Real p) {
    return {extended(p), exact_sum(Real(1), -p), extended(Real(0))};
  }

  // Returns a / (a + b) and b / (a + b), where neither underflows.
  GPUBAYES_FN static Proportion of(Real a, Real b) {
    const Real scale = select(max(a, b) > Real(1e300), Real(0.25), Real(1));
    const Extended<Real> total = exact_sum(a * scale, b * scale);
    return {extended(a * scale) / total, extended(b * scale) / total, extended(Real(0))};
  }

  // Does the same for a and b of any size.
  GPUBAYES_FN static Proportion of_any(Real a, Real b) {
    const MaskOf<Real> extreme = min(a, b) < Real(kLogScaleBelow) * max(max(a, b), Real(1));
    return any(extreme) ? of(a, b).through_log_odds(extreme, Real(1), a, b) : of(a, b);
  }

  // Returns the probability whose odds are a b / c.
  GPUBAYES_FN static Proportion of_odds(Real a, Real b, Real c) {
    const Real ratio = b / c, odds = a * ratio;
    const MaskOf<Real> extreme =
        min(ratio, odds) < Real(kLogScaleBelow) || odds > Real(1 / kLogScaleBelow);
    return any(extreme) ? of(odds, Real(1)).through_log_odds(extreme, a, b, c) : of(odds, Real(1));
  }

  GPUBAYES_FN Extended<Real> part_log_scale() const {
    return select(part.high < rest.high, log_scale, extended(Real(0)));
  }
  GPUBAYES_FN Extended<Real> rest_log_scale() const {
    return select(part.high < rest.high, extended(Real(0)), log_scale);
  }

 private:
  // Takes the odds a b / c through their logarithm, in the extreme lanes where that is finite.
  GPUBAYES_OUTLINE Proportion through_log_odds(MaskOf<Real> extreme, Real a, Real b, Real c) const {
    extreme = extreme && min(a, min(b, c)) > 0 && is_finite(max(a, max(b, c)));
    const Extended<Real> log_odds = log_ratio(b, c) + outlined_log(a);
    const MaskOf<Real> low = log_odds.high < 0;
    const Extended<Real> log_small = select(low, log_odds, -log_odds);
    const Real small = max(Scaled<Real>{Real(1), log_small}.value(), Real(kLogScaleBelow));
    const Proportion held = of(select(low, small, Real(1)), select(low, Real(1), small));
    return {select(extreme, held.part, part), select(extreme, held.rest, rest),
            select(extreme && small == Real(kLogScaleBelow), log_small - outlined_log(small),
                   log_scale)};
  }
};

// Returns the binomial probability of a successes and b failures at p = a / (a + b), as a factor
// and an exponent.
template <class Real>
GPUBAYES_FN Pair<Real> binomial_peak(Real a, Real b, Stirling<Real> total) {
  const Stirling<Real> first = stirling(a), second = stirling(b);
  const Real larger = max(first.width, second.width), smaller = min(first.width, second.width);
  return {sqrt(total.width / larger / smaller), total.error - first.error - second.error};
}

namespace detail {

// The deviance is proportional to the counts, so they are halved where their sum overflows.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> extreme_binomial_deviance(Real a, Real b,
                                                          const Proportion<Real>& p) {
  const MaskOf<Real> huge = !is_finite(a + b);
  const Real scale = select(huge, Real(0.5), Real(1));
  const Extended<Real> total = exact_sum(a * scale, b * scale);
  const Extended<Real> sum = share_deviance(a * scale, p.part, total, p.part_log_scale()) +
                             share_deviance(b * scale, p.rest, total, p.rest_log_scale());
  return select(huge, Extended<Real>{2 * sum.high, 2 * sum.low}, sum);
}

}  // namespace detail

// Returns the log of binomial_peak() minus the log of the binomial probability at p.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> binomial_deviance(Real a, Real b, const Proportion<Real>& p) {
  const Extended<Real> total = exact_sum(a, b);
  const Real least = min(p.part.high, p.rest.high) * min(total.high, Real(1));
  if (any((least <= Real(2 * kLogScaleBelow) && total.high > 0) ||
          total.high == infinity<Real>())) {
    return detail::extreme_binomial_deviance(a, b, p);
  }
  return deviance(a, share_of(p.part, total)) + deviance(b, share_of(p.rest, total));
}

// Returns Gamma(a + b + 1) / (Gamma(a + 1) Gamma(b + 1)) p^a (1 - p)^b.
template <class Real>
GPUBAYES_OUTLINE Scaled<Real> binomial_term(Real a, Real b, const Proportion<Real>& p,
                                            Stirling<Real> total) {
  const Pair<Real> peak = binomial_peak(a, b, total);
  return {peak.first, -binomial_deviance(a, b, p) + peak.second};
}

}  // namespace gpubayes
