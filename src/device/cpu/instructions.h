// Operations on one register that have no operator. These are written with intrinsics.
#pragma once

#include "device/cpu/pack.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE::instruction {

using Bits = Register<U32>;
using Floats = Register<float>;
using Doubles = Register<double>;
using Longs = Register<U64>;

// Flags holds a truth value for each of a register's lanes of `size` bytes.
#if GPUBAYES_ISA == 2
// A lane has one bit of a mask register.
template <int size>
using Flags = std::conditional_t<size == sizeof(double), __mmask8, __mmask16>;

template <int predicate>
GPUBAYES_FN __mmask16 compare(Floats a, Floats b) {
  return _mm512_cmp_ps_mask(a, b, predicate);
}
template <int predicate>
GPUBAYES_FN __mmask8 compare(Doubles a, Doubles b) {
  return _mm512_cmp_pd_mask(a, b, predicate);
}
GPUBAYES_FN Floats blend(__mmask16 mask, Bits yes, Bits no) {
  return _mm512_mask_blend_ps(mask, Floats(no), Floats(yes));
}
GPUBAYES_FN Doubles blend(__mmask8 mask, Bits yes, Bits no) {
  return _mm512_mask_blend_pd(mask, Doubles(no), Doubles(yes));
}
#else
// A lane is all ones or all zeros.
template <int size>
using Flags = Bits;

GPUBAYES_FN Bits blend(Bits mask, Bits yes, Bits no) {
#if GPUBAYES_ISA == 1
  return Bits(_mm256_blendv_ps(Floats(no), Floats(yes), Floats(mask)));
#else
  return (mask & yes) | (~mask & no);
#endif
}
#endif

// multiply_low gives the 64-bit products of the low halves of the lanes.

#if GPUBAYES_ISA == 2
GPUBAYES_FN bool any(int mask) { return mask != 0; }
// The masked forms avoid a false warning in gcc 12's header about the unmasked ones.
GPUBAYES_FN Floats root(Floats x) { return _mm512_maskz_sqrt_ps(0xffff, x); }
GPUBAYES_FN Doubles root(Doubles x) { return _mm512_maskz_sqrt_pd(0xff, x); }
GPUBAYES_FN Floats round_down(Floats x) {
  return _mm512_maskz_roundscale_ps(0xffff, x, _MM_FROUND_FLOOR);
}
GPUBAYES_FN Doubles round_down(Doubles x) {
  return _mm512_maskz_roundscale_pd(0xff, x, _MM_FROUND_FLOOR);
}
GPUBAYES_FN Floats fuse(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
GPUBAYES_FN Doubles fuse(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
GPUBAYES_FN Longs multiply_low(Longs a, Longs b) {
  return Longs(_mm512_maskz_mul_epu32(0xff, __m512i(a), __m512i(b)));
}
// These read a byte for each lane, and give it the type of their second argument.
GPUBAYES_FN Floats convert_bytes(const std::int8_t* from, float /*type*/) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return _mm512_maskz_cvtepi32_ps(0xffff, _mm512_maskz_cvtepi8_epi32(0xffff, bytes));
}
GPUBAYES_FN Doubles convert_bytes(const std::int8_t* from, double /*type*/) {
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return _mm512_maskz_cvtepi64_pd(0xff, _mm512_maskz_cvtepi8_epi64(0xff, bytes));
}

#elif GPUBAYES_ISA == 1
GPUBAYES_FN bool any(Bits mask) { return _mm256_movemask_ps(Floats(mask)) != 0; }
GPUBAYES_FN Floats root(Floats x) { return _mm256_sqrt_ps(x); }
GPUBAYES_FN Doubles root(Doubles x) { return _mm256_sqrt_pd(x); }
GPUBAYES_FN Floats round_down(Floats x) { return _mm256_floor_ps(x); }
GPUBAYES_FN Doubles round_down(Doubles x) { return _mm256_floor_pd(x); }
GPUBAYES_FN Floats fuse(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
GPUBAYES_FN Doubles fuse(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
GPUBAYES_FN Longs multiply_low(Longs a, Longs b) {
  return Longs(_mm256_mul_epu32(__m256i(a), __m256i(b)));
}

#else
template <class Vector>
GPUBAYES_FN Vector fuse(Vector a, Vector b, Vector c) {
  if constexpr (!has_fma) return a * b + c;
  for (unsigned i = 0; i < sizeof(c) / sizeof(c[0]); ++i)
    c[i] = gpubayes::mul_add(a[i], b[i], c[i]);
  return c;
}

template <class Vector>
GPUBAYES_FN Vector round_down(Vector x) {
  for (unsigned i = 0; i < sizeof(x) / sizeof(x[0]); ++i) x[i] = floor(x[i]);
  return x;
}

#if defined(__x86_64__)
GPUBAYES_FN bool any(Bits mask) { return _mm_movemask_ps(Floats(mask)) != 0; }
GPUBAYES_FN Floats root(Floats x) { return _mm_sqrt_ps(x); }
GPUBAYES_FN Doubles root(Doubles x) { return _mm_sqrt_pd(x); }
GPUBAYES_FN Longs multiply_low(Longs a, Longs b) {
  return Longs(_mm_mul_epu32(__m128i(a), __m128i(b)));
}
#else
GPUBAYES_FN bool any(Bits mask) { return (Longs(mask)[0] | Longs(mask)[1]) != 0; }
template <class Vector>
GPUBAYES_FN Vector root(Vector x) {
  for (unsigned i = 0; i < sizeof(x) / sizeof(x[0]); ++i) x[i] = sqrt(x[i]);
  return x;
}
GPUBAYES_FN Longs multiply_low(Longs a, Longs b) { return (a & 0xffffffffU) * (b & 0xffffffffU); }
#endif
#endif

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE::instruction
