// The incomplete beta and gamma functions share this code. The gamma function is the limit of the
// beta function as one shape grows, so three methods serve both:
//
// - a continued fraction for the tail on the point's side of the mean;
// - Temme's uniform expansion near the mean of large shapes, where the fraction is slow;
// - a power series for the other tail, where a small shape makes the first one nearly 1.
#pragma once

#include "gpubayes/math/saddle_point.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes {

// This is one tail of a distribution at a point: the smaller, or one that is at most about 0.9.
template <class Real>
struct OneTail {
  MaskOf<Real> is_lower;
  Scaled<Real> mass;
  Real slope;  // |d log(mass) / dt|, where t is the log of a gamma point or the logit of a beta one

  GPUBAYES_FN Real report(Tail tail) const {
    const Pair<Real> parts = mass.factor_and_exponent();
    return tail.report(is_lower, parts.first, parts.second);
  }
};

// Returns df / 2, but never rounds a positive df to 0.
template <class Real>
GPUBAYES_FN Real half_df(Real df) {
  return select(df == Real(0x1p-1074), df, Real(0.5) * df);
}

namespace detail {

// A shape below kLogScaleBelow would lose its digits in subnormal products. The density and the
// smaller tail are proportional to it, so it is multiplied by kShapeScale, and they are divided by
// that.
constexpr double kShapeScale = 0x1p200;

template <class Real>
GPUBAYES_FN Scaled<Real> undo_shape_scale(Scaled<Real> value, MaskOf<Real> rescaled) {
  if (!any(rescaled)) return value;
  return {value.factor,
          select(rescaled, value.exponent - outlined_log(Real(kShapeScale)), value.exponent)};
}

// Side describes the lower tail at x of a beta distribution with shapes a = shape / unit and b, in
// terms that stay finite in both limits. The lower gamma tail has b infinite and x = 0; the upper
// has unit = 0.
template <class Real>
struct Side {
  Real shape, unit;
  Real x, bx;
  Real gap;    // a - (a + b) x, which is above -1
  Real point;  // x, or a gamma's point, over exp(log_scale)
  Extended<Real> log_scale;
};

// Returns the F for which the tail is x^a (1 - x)^b / (B(a, b) F), or NaN if it does not converge.
// This is the contraction of DLMF 8.17.22 given by DiDonato and Morris (1992), summed by Steed's
// method.
template <class Real>
GPUBAYES_FN Real tail_fraction(const Side<Real>& side, MaskOf<Real> active) {
  const Real a = side.shape, unit = side.unit, x = side.x, growth = 2 - x;
  Real before = a, linear = side.gap + 1, inverse = 1 / (a + unit);
  Real sum = a * inverse * linear, ratio = Real(0), term = Real(0), n = Real(0);
  constexpr int kMaxSteps = 500;  // No more than about 120 are ever needed.
  for (int step = 0; step < kMaxSteps && any(active); ++step) {
    n = n + 1;
    const Real weight = n * mul_add(-n, x, side.bx) * inverse;
    const Real top = before * inverse * mul_add(before, x, side.bx * unit) * weight;
    before = before + unit;
    linear = linear + growth;
    inverse = 1 / mul_add(n + 1, unit, before);
    const Real bottom = mul_add(before * inverse, linear, mul_add(weight, unit, n));
    const Real pull = top * ratio;
    ratio = 1 / (bottom + pull);
    term = (step == 0 ? top : -pull * term) * ratio;
    sum = select(active, sum + term, sum);
    active = active && abs(term) > Real(0x1p-54) * sum;
  }
  return select(active, not_a_number<Real>(), sum);
}

// Tests whether Temme's expansion is exact to rounding. `size` is a b / (a + b).
template <class Real>
GPUBAYES_FN MaskOf<Real> near_large_mean(Real size, Real deviance) {
  return size >= 100 && deviance <= Real(0.05) * size;
}

// Returns the tail beyond z >= 0 times exp(z^2 / 2), where z^2 / 2 is the deviance. `skew` is the
// (b - a) / (a + b) of an upper tail, or its negative for a lower one.
//
// With h = z / sqrt(size), the density of z is proportional to exp(-z^2 / 2) h / u(h), where
// u u' = h (1 + skew u - (1 - skew^2) u^2 / 4). We expand h / u in powers of h and integrate each.
template <class Real>
GPUBAYES_OUTLINE Real uniform_expansion(Real z, Real size, Real skew) {
  constexpr int kTerms = 17;  // These reach double precision where near_large_mean() holds.
  // Powers are of z / unit, so that their coefficients do not underflow.
  const Real unit = max(z, Real(1)), step = unit / sqrt(size), shrink = 1 / unit;
  const Real linear = skew * step, quadratic = Real(0.25) * (skew * skew - 1) * step * step;
  // These hold the coefficients of u / h, of its square, and of its reciprocal.
  Real u[kTerms], square[kTerms], c[kTerms];
  u[0] = square[0] = c[0] = Real(1);
  for (int k = 1; k < kTerms; ++k) {
    const Real earlier = k > 1 ? quadratic * square[k - 2] : Real(0);
    square[k] = mul_add(linear, u[k - 1], earlier) * Real(2.0 / (k + 2));
    Real cross = Real(0), quotient = Real(0);
    for (int j = 1; j < k; ++j) {
      cross = mul_add(u[j], u[k - j], cross);
      quotient = mul_add(u[j], c[k - j], quotient);
    }
    u[k] = Real(0.5) * (square[k] - cross);
    c[k] = -(quotient + u[k]);
  }
  // Integrating z^k by parts leaves z^(k - 1) and passes (k - 1) times the rest down to z^(k - 2).
  Real sum = Real(0);
  for (int k = kTerms - 1; k >= 1; --k) {
    sum = mul_add(sum, z * shrink, c[k]);
    if (k >= 2) c[k - 2] = mul_add(Real(k - 1) * shrink * shrink, c[k], c[k - 2]);
  }
  return normal_scaled_tail(z) + Real(kInverseSqrt2Pi) * sum * shrink / c[0];
}

// Returns log(Gamma(b + a) / Gamma(b)) - a log(b + 10), accurate relative to a <= 1.
template <class Real>
GPUBAYES_FN Real log_gamma_ratio_remainder(Real a, Real b) {
  Real growth = Real(0);  // the product of 1 + a / (b + j), minus 1
  for (int j = 0; j < 10; ++j) growth = mul_add(a / (b + Real(j)), growth + 1, growth);
  // Stirling's series at c + a minus that at c is taken through its divided difference in 1 / c.
  const Real c = b + 10, x = 1 / c, y = 1 / (c + a);
  const double series[] = {-3617.0 / 122400, 1.0 / 156,  -691.0 / 360360, 1.0 / 1188,
                           -1.0 / 1680,      1.0 / 1260, -1.0 / 360,      1.0 / 12};
  Real value = Real(0), difference = Real(0);
  for (const double coefficient : series) {
    difference = mul_add(difference, y * y, value);
    value = mul_add(value, x * x, Real(coefficient));
  }
  const Real errors = -a * x * y * mul_add(difference, y * (x + y), value);
  const Real leading = select(a * x > Real(1e-200), (c + a - Real(0.5)) * log1p(a * x) - a,
                              Real(0.5) * (a - 1) * a * x);
  return leading + errors - log1p(growth);
}

// Returns 1 minus the side's tail, for a <= 1, from DLMF 8.17.7. `b` may be infinite.
template <class Real>
GPUBAYES_OUTLINE Real small_shape_complement(const Side<Real>& side, Real b, MaskOf<Real> active) {
  const Real a = side.shape;
  Real term = Real(1), sum = Real(0), n = Real(0);
  constexpr int kMaxTerms = 200;  // x is below 2/3, so 100 are enough.
  for (int step = 0; step < kMaxTerms && any(active); ++step) {
    n = n + 1;
    term = term * mul_add(n, side.x, -side.bx) / n;
    sum = select(active, sum + term / (a + n), sum);
    active = active && abs(term) > Real(0x1p-56);
  }
  const Real rising = select(is_finite(b), log_gamma_ratio_remainder(a, b), Real(0));
  Real log_bx = log(mul_add(Real(10), side.x, side.bx));
  const MaskOf<Real> tiny = side.point <= Real(kLogScaleBelow);
  if (any(tiny)) {
    const Extended<Real> log_b = outlined_log(select(is_finite(b), b + 10, Real(1)));
    log_bx = select(tiny, (outlined_log(side.point) + side.log_scale + log_b).value(), log_bx);
  }
  const Real log_front = mul_add(a, log_bx, rising) - log_gamma_1p(a);
  return select(active, not_a_number<Real>(), -expm1(log_front + log1p(a * sum)));
}

// The power term x^a (1 - x)^b / B(a, b) is factor exp(error - deviance). The other members are the
// arguments of uniform_expansion() and small_shape_complement().
template <class Real>
struct PowerTerm {
  Real factor, error;
  Extended<Real> deviance;
  Real size, skew, other_shape;
};

template <class Real>
GPUBAYES_OUTLINE OneTail<Real> incomplete(const Side<Real>& side, const PowerTerm<Real>& power_term,
                                          MaskOf<Real> is_lower, MaskOf<Real> active) {
  const Real deviance = power_term.deviance.high;
  const MaskOf<Real> central = active && near_large_mean(power_term.size, deviance);
  const Real fraction = tail_fraction(side, active && !central && deviance < infinity<Real>());
  const Scaled<Real> front{select(active, power_term.factor, Real(1)),
                           -power_term.deviance + power_term.error};
  OneTail<Real> tail{is_lower, front.divided_by(select(active, fraction, Real(1))), fraction};

  if (any(central)) {
    // Within 1 of the mean, the side may be the one that contains it.
    const MaskOf<Real> crossed = side.gap < 0;
    const Real factor =
        uniform_expansion(sqrt(2 * max(deviance, Real(0))), power_term.size,
                          select(crossed != is_lower, -power_term.skew, power_term.skew));
    tail = {(central && crossed) != is_lower,
            {select(central, factor, tail.mass.factor),
             select(central, -power_term.deviance, tail.mass.exponent)},
            select(central, power_term.factor * exp(power_term.error) / factor, fraction)};
  }

  MaskOf<Real> nearly_one = active && side.shape < side.unit;
  if (!any(nearly_one)) return tail;
  const Real mass = tail.mass.value();
  nearly_one = nearly_one && mass > Real(0.75);
  if (!any(nearly_one)) return tail;
  const Real rest = small_shape_complement(side, power_term.other_shape, nearly_one);
  return {nearly_one != tail.is_lower,
          {select(nearly_one, rest, tail.mass.factor),
           select(nearly_one, extended(Real(0)), tail.mass.exponent)},
          select(nearly_one, tail.slope * mass / rest, tail.slope)};
}

}  // namespace detail
}  // namespace gpubayes
