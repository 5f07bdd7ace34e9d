// R's mathematical functions, where they are not the C library's or differ from them.
#pragma once

#include <math.h>

#include "gpubayes/math/elementary.h"

namespace gpubayes::vec {

template <class Real>
GPUBAYES_FN Real sign_of(Real x) {
  return when(x > 0, Real(1)).when(x < 0, Real(-1)).otherwise(abs(x));
}

// Ties go to the even number.
template <class Real>
GPUBAYES_FN Real nearest(Real x) {
  const Real size = select(abs(x) < 0x1p52, abs(x) + 0x1p52 - 0x1p52, abs(x));
  return select(x < 0, -size, size);
}

// A rounded quotient may be whole when the true one is just below that.
template <class Real>
GPUBAYES_FN Real floor_quotient(Real a, Real b) {
  const Real whole = floor(a / b), product = whole * b;
  const Real left = select(whole == 0, a, (a - product) - product_error(whole, b, product));
  return select(abs(whole) < 0x1p52 && sign_of(left) * b < 0, whole - 1, whole);
}

// The result has the sign of b.
GPUBAYES_FN double modulo(double a, double b) {
  const double left = ::fmod(a, b);
  return left + (sign_of(left) * b < 0 ? b : 0);
}

GPUBAYES_FN double power(double x, double y) {
  if (x < 0 && !(is_finite(y) && y == floor(y))) return not_a_number<double>();
  // C makes these 1 too, but not for a signalling NaN, which R's NA is.
  if (x == 1 || y == 0) return 1;
  // CUDA's can miss a whole number by 2 units in the last place.
  const double result = ::pow(x + 0.0, y);
  return y > 0 && y == floor(y) && x == floor(x) && abs(result) < 0x1p49 ? nearest(result) : result;
}

// CUDA's logarithms can miss the whole number at a power of their base.
GPUBAYES_FN double log_two(double x) {
  const double rough = ::log2(x), whole = nearest(rough);
  return is_finite(rough) && ::ldexp(1.0, static_cast<int>(whole)) == x ? whole : rough;
}

GPUBAYES_FN double log_ten(double x) {
  const double rough = ::log10(x), whole = nearest(rough);
  if (!(abs(whole) <= 22 && abs(rough - whole) < 1e-14)) return rough;
  double unit = 1;
  for (int k = 0; k < abs(whole); ++k) unit *= 10;
  return x == (whole < 0 ? 1 / unit : unit) ? whole : rough;
}

// This returns the sine and cosine of pi x.
template <class Real>
GPUBAYES_FN Pair<Real> sin_cos_pi(Real x) {
  const Real turns = 0.5 * abs(x);
  const Pair<Real> both = sin_cos_turns(turns - floor(turns));
  return {select(x < 0, -both.first, both.first) + 0, both.second + 0};
}

template <class Real>
GPUBAYES_FN Real tan_pi(Real x) {
  const Pair<Real> both = sin_cos_pi(x);
  const Real ratio = both.first / both.second, twice = 2 * abs(x);
  return nan_if<Real>(both.second == 0)
      .when(twice - floor(twice) == 0.5, sign_of(ratio))
      .otherwise(ratio);
}

// This returns 10^exponent as two factors, since it may pass the largest double.
GPUBAYES_FN Pair<double> power_of_ten(double exponent) {
  const double first = min(exponent, 308.0);
  return {power(10, first), power(10, exponent - first)};
}

// As in ?round, the result is the nearer of two doubles with that many decimals, or the even one.
GPUBAYES_FN double round_to(double x, double decimals) {
  if (is_nan(decimals)) return decimals;
  const double digits = floor(decimals + 0.5), size = abs(x);
  if (digits == 0 || !is_finite(x) || x == 0) return nearest(x);
  if (digits < -308) return 0;
  constexpr double kLog10Of2 = 0.30102999566398120, kDoubleDigits = 15;
  if (digits + (::logb(x) + 0.5) * kLog10Of2 > kDoubleDigits) return x;
  const Pair<double> unit = power_of_ten(digits);
  const double scaled = size * unit.first * unit.second, below = floor(scaled);
  const double down = below / unit.first / unit.second;
  const double up = -floor(-scaled) / unit.first / unit.second;
  const bool even = floor(below / 2) == below / 2;
  return sign_of(x) * (size - down < up - size || (even && size - down == up - size) ? down : up);
}

GPUBAYES_FN double significant(double x, double wanted) {
  if (is_nan(wanted)) return wanted;
  const double digits = max(floor(wanted + 0.5), 1.0);
  if (!is_finite(x) || x == 0 || digits > 22) return x;
  const double decimals = digits - 1 - floor(log_ten(abs(x)));
  const Pair<double> unit = power_of_ten(abs(decimals));
  if (decimals >= 0) return nearest(x * unit.first * unit.second) / unit.first / unit.second;
  const double rounded = nearest(x / unit.first) * unit.first;
  return is_finite(rounded) ? rounded : sign_of(x) * floor(abs(x) / unit.first) * unit.first;
}

GPUBAYES_FN bool is_pole(double x) { return x <= 0 && x == floor(x); }

// Factorials are exact while a double can hold them.
GPUBAYES_FN double gamma_function(double x) {
  if (is_pole(x)) return not_a_number<double>();
  if (x != floor(x) || x > 23) return ::tgamma(x);
  double factorial = 1;
  for (int k = 2; k < x; ++k) factorial *= k;
  return factorial;
}

// This is log gamma's derivative of that order, for x > 0. It uses the recurrence up to 16, and
// there the asymptotic series in the Bernoulli numbers B2 to B14, whose next term is below 1e-18.
template <int order, class Real>
GPUBAYES_FN Real positive_polygamma(Real x) {
  constexpr int kTerms = 7;
  const double bernoulli[kTerms] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                    5.0 / 66, -691.0 / 2730, 7.0 / 6};
  Real passed(0), series(0);
  for (MaskOf<Real> small = x > 0 && x < 16; any(small); small = small && x < 16) {
    passed = passed + select(small, order == 1 ? 1 / x : 1 / x / x, Real(0));
    x = select(small, x + 1, x);
  }
  const Real r = 1 / x;
  for (int k = kTerms; k > 0; --k) {
    series = (series + bernoulli[k - 1] / (order == 1 ? 2 * k : 1)) * r * r;
  }
  return order == 1 ? log(x) - (r / 2 + series) - passed : r * (1 + (r / 2 + series)) + passed;
}

GPUBAYES_FN double digamma(double x) {
  if (!(x <= 0)) return positive_polygamma<1>(x);
  if (is_pole(x)) return not_a_number<double>();
  const Pair<double> both = sin_cos_pi(x);
  return positive_polygamma<1>(1 - x) - kPi * both.second / both.first;
}

GPUBAYES_FN double trigamma(double x) {
  if (!(x <= 0)) return positive_polygamma<2>(x);
  if (is_pole(x)) return infinity<double>();
  const double ratio = kPi / sin_cos_pi(x).first;
  return ratio * ratio - positive_polygamma<2>(1 - x);
}

}  // namespace gpubayes::vec
