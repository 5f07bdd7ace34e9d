// Every formula is written with these primitives, for float and double.
//
// A formula is a template on `Real`. On the GPU and in client code Real is a scalar; the CPU back
// end passes a SIMD pack that overloads the same primitives. So a formula never branches on a
// value: it uses select(mask, a, b), and skips costly or rare work with `if (any(mask))`. An
// argument named `active` masks the lanes whose result is wanted. A lane's result must never depend
// on its neighbours.
#pragma once

// GPUBAYES_OUTLINE is for a large template on Real that many kernels call: it is compiled once.
// The file that includes this one may define GPUBAYES_FN first, to compile the formulas faster.
#if defined(__CUDACC__)
#define GPUBAYES_FN __host__ __device__ __forceinline__
#define GPUBAYES_OUTLINE __host__ __device__ __noinline__
#else
#if !defined(GPUBAYES_FN)
#define GPUBAYES_FN inline __attribute__((always_inline))
#endif
#define GPUBAYES_OUTLINE __attribute__((noinline))
#endif

#if defined(__CUDA_ARCH__)
#define GPUBAYES_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GPUBAYES_UNROLL
#else
#define GPUBAYES_UNROLL _Pragma("GCC unroll 24")
#endif

namespace gpubayes {

// NVRTC has no standard library, so <cstdint> is not available.
using U32 = unsigned int;
using U64 = unsigned long long;
using Index = long long;

template <class T>
struct Pair {
  T first, second;
};

// Format describes the IEEE 754 layout of a scalar.
template <class Scalar>
struct Format;

template <>
struct Format<float> {
  using Bits = U32;
  static constexpr int mantissa_bits = 23, bias = 127;
  static constexpr Bits infinity = 0x7f800000U, nan = 0x7fc00000U;
  static constexpr float epsilon = 0x1p-23F, smallest_normal = 0x1p-126F;
};

template <>
struct Format<double> {
  using Bits = U64;
  static constexpr int mantissa_bits = 52, bias = 1023;
  static constexpr Bits infinity = 0x7ff0000000000000ULL, nan = 0x7ff8000000000000ULL;
  static constexpr double epsilon = 0x1p-52, smallest_normal = 0x1p-1022;
};

// Lanes gives the types that go with Real, and loads and stores it.
template <class Real>
struct Lanes {
  using Scalar = Real;
  using Mask = bool;
  using Bits = typename Format<Real>::Bits;
  using Word = U32;     // one 32-bit word of a random stream in each lane
  using Wide = double;  // for sums
  static constexpr int width = 1;

  GPUBAYES_FN static Real load(const Scalar* from) { return *from; }
  GPUBAYES_FN static void store(Scalar* to, Real value) { *to = value; }
  GPUBAYES_FN static Word lane_numbers() { return 0; }
  GPUBAYES_FN static Wide widen(Real value) { return value; }
  GPUBAYES_FN static Real narrow(Wide value) { return static_cast<Real>(value); }
};

template <class Real>
using ScalarOf = typename Lanes<Real>::Scalar;
template <class Real>
using MaskOf = typename Lanes<Real>::Mask;
template <class Real>
using BitsOf = typename Lanes<Real>::Bits;
template <class Real>
using WideOf = typename Lanes<Real>::Wide;
template <class Real>
using FormatOf = Format<ScalarOf<Real>>;
template <class Real>
constexpr bool is_single = sizeof(ScalarOf<Real>) == sizeof(float);

GPUBAYES_FN bool any(bool mask) { return mask; }

template <class T>
GPUBAYES_FN T select(bool mask, T yes, T no) {
  return mask ? yes : no;
}

template <class To, class From>
GPUBAYES_FN To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#if defined(__CUDA_ARCH__)
  memcpy(&to, &from, sizeof(To));
#else
  __builtin_memcpy(&to, &from, sizeof(To));
#endif
  return to;
}

// mul_add() rounds once where this is true, and twice otherwise.
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__aarch64__) || defined(GPUBAYES_FMA)
constexpr bool has_fma = true;
#else
constexpr bool has_fma = false;
#endif

#if defined(__CUDA_ARCH__)
#define GPUBAYES_BUILTIN(name) ::name
#else
#define GPUBAYES_BUILTIN(name) __builtin_##name
#endif

template <class Real>
GPUBAYES_FN Real mul_add(Real a, Real b, Real c) {
  if constexpr (!has_fma) {
    return a * b + c;
  } else if constexpr (is_single<Real>) {
    return GPUBAYES_BUILTIN(fmaf)(a, b, c);
  } else {
    return GPUBAYES_BUILTIN(fma)(a, b, c);
  }
}

template <class Real>
GPUBAYES_FN Real sqrt(Real x) {
  if constexpr (is_single<Real>) {
    return GPUBAYES_BUILTIN(sqrtf)(x);
  } else {
    return GPUBAYES_BUILTIN(sqrt)(x);
  }
}

template <class Real>
GPUBAYES_FN Real abs(Real x) {
  if constexpr (is_single<Real>) {
    return GPUBAYES_BUILTIN(fabsf)(x);
  } else {
    return GPUBAYES_BUILTIN(fabs)(x);
  }
}

template <class Real>
GPUBAYES_FN Real floor(Real x) {
  if constexpr (is_single<Real>) {
    return GPUBAYES_BUILTIN(floorf)(x);
  } else {
    return GPUBAYES_BUILTIN(floor)(x);
  }
}

#undef GPUBAYES_BUILTIN

// Returns the high and the low word of a product.
GPUBAYES_FN Pair<U32> multiply_words(U32 a, U32 b) {
#if defined(__CUDA_ARCH__)
  return {__umulhi(a, b), a * b};  // A 64-bit product can cost the GPU a further addition.
#else
  const U64 product = static_cast<U64>(a) * b;
  return {static_cast<U32>(product >> 32), static_cast<U32>(product)};
#endif
}

// What follows is built on the primitives, so packs need not overload it.

template <class Real>
GPUBAYES_FN BitsOf<Real> to_bits(Real x) {
  return bit_cast<BitsOf<Real>>(x);
}

template <class Real>
GPUBAYES_FN Real infinity() {
  return bit_cast<Real>(BitsOf<Real>(FormatOf<Real>::infinity));
}

template <class Real>
GPUBAYES_FN Real not_a_number() {
  return bit_cast<Real>(BitsOf<Real>(FormatOf<Real>::nan));
}

template <class Real>
GPUBAYES_FN MaskOf<Real> is_nan(Real x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class Real>
GPUBAYES_FN MaskOf<Real> is_finite(Real x) {
  return abs(x) < infinity<Real>();
}

// min and max return their first argument if either is NaN.
template <class Real>
GPUBAYES_FN Real min(Real a, Real b) {
  return select(b < a, b, a);
}

template <class Real>
GPUBAYES_FN Real max(Real a, Real b) {
  return select(b > a, b, a);
}

// Cases is a chain of early returns that works lane by lane: the first condition that holds gives
// the value.
//
//   return when(sd < 0, nan).when(sd == 0, point_mass).otherwise(formula);
template <class Real>
struct Cases {
  MaskOf<Real> open;  // the lanes that no condition has settled
  Real value;

  GPUBAYES_FN Cases when(MaskOf<Real> condition, Real result) const {
    return {open && !condition, select(open, result, value)};
  }
  GPUBAYES_FN Cases nan_if(MaskOf<Real> condition) const {
    return when(condition, not_a_number<Real>());
  }
  // Appends another chain.
  GPUBAYES_FN Cases then(const Cases& next) const { return when(!next.open, next.value); }
  GPUBAYES_FN Real otherwise(Real result) const { return select(open, result, value); }
};

// These two functions start a chain.
template <class Real>
GPUBAYES_FN Cases<Real> nan_if(MaskOf<Real> condition) {
  return {!condition, not_a_number<Real>()};
}

template <class Real>
GPUBAYES_FN Cases<Real> when(MaskOf<Real> condition, Real result) {
  return {!condition, result};
}

}  // namespace gpubayes
