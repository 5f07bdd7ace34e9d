// Specialises Lanes, which loads, stores and widens, for packs.
#pragma once

#include "device/cpu/pack_primitives.h"

namespace gpubayes {
namespace GPUBAYES_ISA_NAMESPACE {

// Unlike memcpy, a typed store cannot alias the kernel's pointers and counts.
template <class T>
GPUBAYES_FN void store(T* to, Pack<T> value) {
  reinterpret_cast<typename Vectors<T>::Unaligned*>(to)[0] = value.low;
  reinterpret_cast<typename Vectors<T>::Unaligned*>(to)[1] = value.high;
}

template <class T>
GPUBAYES_FN Pack<T> load(const T* from) {
  Register<T> low, high;
  __builtin_memcpy(&low, from, sizeof(low));
  __builtin_memcpy(&high, from + Pack<T>::kWidth / 2, sizeof(high));
  return {low, high};
}

// The lanes of a Pack<float>, as doubles.
struct Doubles {
  Pack<double> low, high;

  GPUBAYES_FN Doubles operator+(Doubles other) const {
    return {low + other.low, high + other.high};
  }
  GPUBAYES_FN Doubles operator-(Doubles other) const {
    return {low - other.low, high - other.high};
  }
};

// NOLINTNEXTLINE(modernize-use-using): gcc ignores the attribute on an alias
typedef double TwoRegisters __attribute__((vector_size(2 * kRegisterBytes)));

GPUBAYES_FN Pack<double> to_doubles(Register<float> x) {
#if GPUBAYES_ISA == 1
  // gcc's own conversion goes through memory, and then waits for the stores.
  return {_mm256_cvtps_pd(_mm256_castps256_ps128(x)), _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1))};
#else
  const TwoRegisters wide = __builtin_convertvector(x, TwoRegisters);
  return load(reinterpret_cast<const double*>(&wide));
#endif
}

GPUBAYES_FN Register<float> to_floats(Pack<double> x) {
  TwoRegisters wide;
  store(reinterpret_cast<double*>(&wide), x);
  return __builtin_convertvector(wide, Register<float>);
}

GPUBAYES_FN Doubles select(Mask<4> mask, Doubles yes, Doubles no) {
  const Pack<float> flags = select(mask, Pack<float>(1), Pack<float>(0));
  return {select(to_doubles(flags.low) > 0, yes.low, no.low),
          select(to_doubles(flags.high) > 0, yes.high, no.high)};
}

GPUBAYES_FN double sum_lanes(Pack<double> x) {
  const Register<double> both = x.low + x.high;
  double sum = 0;
  for (int i = 0; i < Pack<double>::kWidth / 2; ++i) sum += both[i];
  return sum;
}

GPUBAYES_FN double sum_lanes(Doubles x) { return sum_lanes(x.low + x.high); }

}  // namespace GPUBAYES_ISA_NAMESPACE

namespace simd = GPUBAYES_ISA_NAMESPACE;

template <>
struct Lanes<simd::Doubles> {
  static constexpr int kHalf = simd::Pack<double>::kWidth;

  GPUBAYES_FN static simd::Doubles load(const double* from) {
    return {simd::load(from), simd::load(from + kHalf)};
  }
  GPUBAYES_FN static void store(double* to, simd::Doubles value) {
    simd::store(to, value.low);
    simd::store(to + kHalf, value.high);
  }
};

template <class T>
struct Lanes<simd::Pack<T>> {
  using Real = simd::Pack<T>;
  using Scalar = T;
  using Mask = simd::Mask<sizeof(T)>;
  using Bits = simd::Pack<typename Format<T>::Bits>;
  using Word = Bits;
  using Wide = std::conditional_t<is_single<T>, simd::Doubles, Real>;
  static constexpr int width = Real::kWidth;

  GPUBAYES_FN static Real load(const T* from) { return simd::load(from); }
#if GPUBAYES_ISA == 2
  GPUBAYES_FN static Real load(const std::int8_t* from) {
    return {simd::instruction::convert_bytes(from, T()),
            simd::instruction::convert_bytes(from + width / 2, T())};
  }
#endif
  GPUBAYES_FN static void store(T* to, Real value) { simd::store(to, value); }

  GPUBAYES_FN static Word lane_numbers() {
    static constexpr typename Word::Scalar kNumbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                                         11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                                         22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return simd::load(kNumbers);
  }

  GPUBAYES_FN static Wide widen(Real value) {
    if constexpr (is_single<T>) {
      return {simd::to_doubles(value.low), simd::to_doubles(value.high)};
    } else {
      return value;
    }
  }

  GPUBAYES_FN static Real narrow(Wide value) {
    if constexpr (is_single<T>) {
      return {simd::to_floats(value.low), simd::to_floats(value.high)};
    } else {
      return value;
    }
  }
};

}  // namespace gpubayes
