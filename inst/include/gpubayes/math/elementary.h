// The package has its own exp, log and related functions, so that they vectorise on every platform,
// and so that the GPU and any CPU with fused multiply-add round alike.
#pragma once

#include "gpubayes/math/coefficients.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes {

constexpr double kPi = 3.1415926535897932385;
constexpr double kLog2 = 0.6931471805599453094;
constexpr double kLogSqrt2Pi = 0.9189385332046727418;
constexpr double kInverseSqrt2Pi = 0.3989422804014326779;

namespace detail {

// Adding this leaves a small number's nearest integer in the low bits of the sum.
template <class Real>
constexpr double rounder = is_single<Real> ? 0x1.8p23 : 0x1.8p52;

// log(2) is split into two parts. The first has enough trailing zeros to multiply any exponent
// exactly.
template <class Real>
constexpr double log2_high = is_single<Real> ? 0x1.62e4p-1 : 0x1.62e42feep-1;
template <class Real>
constexpr double log2_low = is_single<Real> ? 1.4286068203094173e-06 : 1.9082149292705877e-10;

// exp(x) is a normal number where |x| is below this.
template <class Real>
constexpr double exp_limit = is_single<Real> ? 86 : 707;

// Returns x 2^n, where `shifted` is n + rounder and the result is a normal number.
template <class Real>
GPUBAYES_FN Real scale(Real x, Real shifted) {
  return bit_cast<Real>(to_bits(x) + (to_bits(shifted) << FormatOf<Real>::mantissa_bits));
}

// Returns m and e, where x 2^shift = m 2^e and m is in [sqrt(1/2), sqrt(2)), for a positive normal
// x.
template <class Real>
GPUBAYES_FN Pair<Real> split_normal(Real x, Real shift) {
  using Bits = BitsOf<Real>;
  constexpr int mantissa_bits = FormatOf<Real>::mantissa_bits;
  const Bits root_half = to_bits(Real(0.70710677));
  const Bits moved = to_bits(x) + (to_bits(Real(1)) - root_half);
  const Bits biased = moved >> mantissa_bits;
  return {bit_cast<Real>(moved - (biased << mantissa_bits) + root_half),
          bit_cast<Real>(biased | to_bits(Real(rounder<Real>))) -
              (Real(rounder<Real> + FormatOf<Real>::bias) - shift)};
}

// Returns a / b, given 1 / b correctly rounded (Markstein 1990), if nothing overflows or
// underflows.
template <class Real>
GPUBAYES_FN Real divide_by_inverse(Real a, Real b, Real inverse) {
  const Real estimate = a * inverse;
  if constexpr (!has_fma) return select(is_finite(estimate), a / b, estimate);
  return mul_add(mul_add(-b, estimate, a), inverse, estimate);
}

// Returns a / b for a b near 1, and an `a` that is 0 or far from the ends of the range.
template <class Real>
GPUBAYES_FN Real divide_ordinary(Real a, Real b) {
  return a / b;
}

#if defined(__CUDA_ARCH__)
// The GPU's own division branches to a slow routine for extreme operands, and for an `a` of 0. This
// refines the same 20-bit estimate without that. Its last bit is set, to break the tie that a
// mantissa of all ones would give.
template <>
GPUBAYES_FN double divide_ordinary(double a, double b) {
  double inverse;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
  inverse = __hiloint2double(__double2hiint(inverse), 1);
  const double error = mul_add(-b, inverse, 1.0);
  inverse = mul_add(inverse, mul_add(error, error, error), inverse);
  return divide_by_inverse(a, b, mul_add(inverse, mul_add(-b, inverse, 1.0), inverse));
}
#endif

// Returns log(m 2^e). With f = m - 1 and s = f / (2 + f), log(m) = 2 s + s^3 R(s^2), and 2 s = f -
// s f keeps the leading term exact.
template <class Real>
GPUBAYES_FN Real log_of_split(Pair<Real> split) {
  const Real f = split.first - 1, e = split.second;
  const Real s = divide_ordinary(f, f + 2);
  const Real s2 = s * s;
  const Real small = mul_add(s, mul_add(s2, log_remainder(s2), -f), e * Real(log2_low<Real>));
  return mul_add(e, Real(log2_high<Real>), f + small);
}

// These are the logarithms of all but positive finite numbers.
template <class Real>
GPUBAYES_FN Cases<Real> log_ends(Real x) {
  return when(!(x < infinity<Real>()), x).nan_if(x < 0).when(x == 0, -infinity<Real>());
}

}  // namespace detail

// Returns a b - product, where product is the rounded a * b and nothing overflows.
template <class Real>
GPUBAYES_FN Real product_error(Real a, Real b, Real product) {
  if constexpr (has_fma) {
    return mul_add(a, b, -product);
  } else {
    // This is Dekker's product, with each factor cut to its leading bits.
    constexpr int cut = FormatOf<Real>::mantissa_bits / 2 + 1;
    const Real a1 = bit_cast<Real>((to_bits(a) >> cut) << cut), a2 = a - a1;
    const Real b1 = bit_cast<Real>((to_bits(b) >> cut) << cut), b2 = b - b1;
    return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
  }
}

template <class Real>
GPUBAYES_FN Real exp(Real x) {
  // x = n log(2) + r with |r| <= log(2) / 2.
  const Real rounder = Real(detail::rounder<Real>);
  const Real shifted = mul_add(x, Real(1 / kLog2), rounder);
  const Real n = shifted - rounder;
  const Real r =
      mul_add(n, Real(-detail::log2_low<Real>), mul_add(n, Real(-detail::log2_high<Real>), x));
  const Real exp_r = mul_add(mul_add(detail::exp_remainder(r), r, Real(1)), r, Real(1));

  const Real normal_limit = Real(detail::exp_limit<Real>);
  if (!any(!(abs(x) < normal_limit))) return detail::scale(exp_r, shifted);

  // 2^n is applied in two factors, so that the result can overflow or be subnormal.
  const Real half = mul_add(n, Real(0.5), rounder);
  const Real scaled =
      exp_r * detail::scale(Real(1), half) * detail::scale(Real(1), shifted - half + rounder);
  const Real limit = normal_limit + 50;
  return when(x > limit, infinity<Real>()).when(x < -limit, Real(0)).otherwise(scaled);
}

// Returns factor exp(x), even where exp(x) alone would overflow or underflow.
template <class Real>
GPUBAYES_FN Real times_exp(Real factor, Real x) {
  const MaskOf<Real> extreme = !(abs(x) < Real(detail::exp_limit<Real>));
  if (!any(extreme)) return factor * exp(x);
  const Real power = exp(select(extreme, Real(0.5) * x, x));
  return factor * power * select(extreme, power, Real(1));
}

// Returns m and e, where x = m 2^e and m is in [sqrt(1/2), sqrt(2)), for any positive finite x.
template <class Real>
GPUBAYES_FN Pair<Real> split_binary(Real x) {
  const MaskOf<Real> tiny = x < Real(FormatOf<Real>::smallest_normal);
  if (!any(tiny)) return detail::split_normal(x, Real(0));
  return detail::split_normal(select(tiny, x * Real(0x1p54), x), select(tiny, Real(-54), Real(0)));
}

// Returns log(x) for a positive x that is neither subnormal nor infinite, such as a uniform draw.
template <class Real>
GPUBAYES_FN Real log_of_normal(Real x) {
  return detail::log_of_split(detail::split_normal(x, Real(0)));
}

template <class Real>
GPUBAYES_FN Real log(Real x) {
  const Real value = detail::log_of_split(split_binary(x));
  if (!any(!(x > 0 && x < infinity<Real>()))) return value;
  return detail::log_ends(x).otherwise(value);
}

template <class Real>
GPUBAYES_FN Real expm1(Real x) {
  const MaskOf<Real> near_zero = abs(x) < Real(kLog2 / 2);
  const Real series = mul_add(x * x, detail::exp_remainder(x), x);
  return any(!near_zero) ? select(near_zero, series, exp(x) - 1) : series;
}

template <class Real>
GPUBAYES_FN Real log1p(Real x) {
  // The second term restores what rounding 1 + x lost, divided by the sum m 2^e. It needs few
  // digits, so with f = m - 1 it takes (1 - f) (1 + f^2) for 1 / m. The power is 2^(1 - e).
  const Real sum = x + 1;
  const Pair<Real> split = detail::split_normal(sum, Real(0));
  const Real f = split.first - 1;
  const Real power = bit_cast<Real>(to_bits(Real(2)) + to_bits(split.first) - to_bits(sum));
  const Real lost = (x - (sum - 1)) * power * mul_add(f, Real(-0.5), Real(0.5));
  const Real value = mul_add(lost, mul_add(f, f, Real(1)), detail::log_of_split(split));
  if (!any(!(sum > 0 && sum < infinity<Real>()))) return value;
  return detail::log_ends(sum).otherwise(value);
}

// Returns the sine and cosine of 2 pi t, for t in [0, 1].
template <class Real>
GPUBAYES_FN Pair<Real> sin_cos_turns(Real t) {
  constexpr int sign_bit = 8 * sizeof(ScalarOf<Real>) - 1;
  const Real shifted = mul_add(t, Real(4), Real(detail::rounder<Real>));
  const Real quadrant = shifted - Real(detail::rounder<Real>);
  const Real r = mul_add(quadrant, Real(-0.25), t);
  const Real r2 = r * r;
  const Real sine = r * detail::sine_ratio(r2);
  const Real cosine = mul_add(r2, detail::cosine_remainder(r2), Real(1));
  const MaskOf<Real> odd = abs(quadrant - 2) == 1;
  const BitsOf<Real> count = to_bits(shifted);
  return {bit_cast<Real>(to_bits(select(odd, cosine, sine)) ^ ((count >> 1) << sign_bit)),
          bit_cast<Real>(to_bits(select(odd, sine, cosine)) ^ (((count + 1) >> 1) << sign_bit))};
}

// Returns atan(x) / pi for x in [0, 1].
template <class Real>
GPUBAYES_FN Real atan_over_pi(Real x) {
  return x * detail::arctangent_ratio(x * x);
}

}  // namespace gpubayes
