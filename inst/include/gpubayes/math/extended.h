// Double-double arithmetic holds a number as the unevaluated sum of two doubles.
//
// A probability of 1e-300 is exp(-691), so rounding its exponent to a double costs 500 units in the
// last place. Exponents are therefore built from the few operations here.
#pragma once

#include "gpubayes/math/elementary.h"

namespace gpubayes {

constexpr double kLargestDouble = 1.7976931348623157e308;

// Where `high` is not finite, `low` may be NaN and is to be ignored.
template <class Real>
struct Extended {
  Real high, low;

  GPUBAYES_FN Real value() const { return select(is_finite(low), high + low, high); }
};

template <class Real>
GPUBAYES_FN Extended<Real> exact_sum(Real a, Real b) {
  const Real sum = a + b, part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

template <class Real>
GPUBAYES_FN Extended<Real> exact_product(Real a, Real b) {
  const Real product = a * b;
  return {product, product_error(a, b, product)};
}

template <class Real>
GPUBAYES_FN Extended<Real> operator-(Extended<Real> a) {
  return {-a.high, -a.low};
}

template <class Real>
GPUBAYES_FN Extended<Real> operator+(Extended<Real> a, Real b) {
  const Extended<Real> sum = exact_sum(a.high, b);
  return {sum.high, sum.low + a.low};
}

template <class Real>
GPUBAYES_FN Extended<Real> operator+(Extended<Real> a, Extended<Real> b) {
  const Extended<Real> sum = a + b.high;
  return {sum.high, sum.low + b.low};
}

template <class Real>
GPUBAYES_FN Extended<Real> operator-(Extended<Real> a, Extended<Real> b) {
  return a + -b;
}

template <class Real>
GPUBAYES_FN Extended<Real> operator*(Extended<Real> a, Real b) {
  const Extended<Real> product = exact_product(a.high, b);
  return {product.high, mul_add(a.low, b, product.low)};
}

template <class Real>
GPUBAYES_FN Extended<Real> operator/(Extended<Real> a, Extended<Real> b) {
  const Real quotient = a.high / b.high;
  const Extended<Real> back = b * quotient;
  return {quotient, (((a.high - back.high) - back.low) + a.low) / b.high};
}

template <class Real>
GPUBAYES_FN Extended<Real> extended(Real x) {
  return {x, Real(0)};
}

template <class Real>
GPUBAYES_FN Extended<Real> select(MaskOf<Real> mask, Extended<Real> yes, Extended<Real> no) {
  return {select(mask, yes.high, no.high), select(mask, yes.low, no.low)};
}

// This overload resolves the ambiguity with the scalar select().
GPUBAYES_FN Extended<double> select(bool mask, Extended<double> yes, Extended<double> no) {
  return mask ? yes : no;
}

// Returns log(a / b) to a relative error of about 2^-60, for positive finite a and b.
template <class Real>
GPUBAYES_FN Extended<Real> log_ratio(Real a, Real b) {
  // a / b = 2^e m / n with m / n within a factor of sqrt(2) of 1, and log(m / n) = 2 atanh(s).
  const Pair<Real> top = split_binary(a), bottom = split_binary(b);
  const Real root_two = Real(1.4142135623730951);
  const MaskOf<Real> above = top.first > root_two * bottom.first;
  const MaskOf<Real> below = bottom.first > root_two * top.first;
  const Real m = select(below, 2 * top.first, top.first);
  const Real n = select(above, 2 * bottom.first, bottom.first);
  const Real e =
      top.second - bottom.second + select(above, Real(1), select(below, Real(-1), Real(0)));

  const Extended<Real> sum = exact_sum(m, n);
  const Real inverse = 1 / sum.high, s = (m - n) * inverse;
  const Extended<Real> back = sum * s;
  const Real s_low = (((m - n) - back.high) - back.low) * inverse;

  // 2 atanh(s) = 2 s + (2/3) s^3 + s^5 R(s^2). The first two terms need both parts.
  const Extended<Real> square = exact_product(s, s), cube = square * s;
  const Extended<Real> third = cube * Real(2.0 / 3);
  const Real rest = mul_add(detail::atanh_remainder(square.high), square.high, Real(0x1p-53 / 3));
  const Real small = mul_add(cube.high, rest, third.low) +
                     mul_add(2 * s_low, mul_add(square.high, square.high + 1, Real(1)),
                             e * Real(detail::log2_low<Real>));
  const Extended<Real> total = exact_sum(e * Real(detail::log2_high<Real>), 2 * s) + third.high;
  const Real low = total.low + small, high = total.high + low;
  return {high, low - (high - total.high)};
}

template <class Real>
GPUBAYES_FN Extended<Real> extended_log(Real x) {
  return log_ratio(x, Real(1));
}

// This is extended_log() for rare paths, where it is not worth inlining.
template <class Real>
GPUBAYES_OUTLINE Extended<Real> outlined_log(Real x) {
  return extended_log(x);
}

// Returns log(1 + x) for finite x > -1.
template <class Real>
GPUBAYES_FN Extended<Real> extended_log1p(Real x) {
  const Extended<Real> sum = exact_sum(Real(1), x);
  const Extended<Real> rest = extended(sum.low) / extended(sum.high);
  return extended_log(sum.high) +
         Extended<Real>{rest.high, rest.low - Real(0.5) * rest.high * rest.high};
}

// Scaled holds factor exp(exponent), a positive number that may be far outside the range of a
// double.
template <class Real>
struct Scaled {
  Real factor;
  Extended<Real> exponent;

  // Returns the factor and the exponent, with the exponent's low part moved into the factor.
  GPUBAYES_FN Pair<Real> factor_and_exponent() const {
    const Real high = exponent.value(), low = exponent.low - (high - exponent.high);
    const MaskOf<Real> fits = abs(low) < Real(1e-10) && factor < Real(1.797e308);
    return {select(fits, mul_add(factor, low, factor), factor), high};
  }

  GPUBAYES_FN Real value() const {
    const Pair<Real> parts = factor_and_exponent();
    return times_exp(parts.first, parts.second);
  }

  GPUBAYES_FN Real log_value() const {
    // A large logarithm of the factor may be cancelled by the exponent.
    const MaskOf<Real> large = factor > 1000 && factor < infinity<Real>();
    Extended<Real> logarithm = extended(log(factor));
    if (any(large)) logarithm = select(large, outlined_log(factor), logarithm);
    return (exponent + logarithm).value();
  }

  GPUBAYES_FN Real report(bool logged) const { return logged ? log_value() : value(); }

  // Divides by a positive finite number, however small or large.
  GPUBAYES_FN Scaled divided_by(Real divisor) const {
    const Real quotient = factor / divisor;
    const MaskOf<Real> extreme = quotient > Real(1e290) || quotient < Real(1e-290);
    if (!any(extreme)) return {quotient, exponent};
    return {select(extreme, factor, quotient),
            select(extreme, exponent - outlined_log(divisor), exponent)};
  }
};

}  // namespace gpubayes
