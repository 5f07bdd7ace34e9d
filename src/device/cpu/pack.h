// A run of lanes as one value, with the arithmetic of a scalar.
//
// A pack is two registers. Our formulas are long chains of dependent operations, and one chain
// leaves most of the processor waiting.
#pragma once

#include <type_traits>

#include "device/kernel.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

constexpr Isa kIsa = static_cast<Isa>(GPUBAYES_ISA);
constexpr int kRegisterBytes = pack_bytes(kIsa) / 2;

// NOLINTBEGIN(modernize-use-using): gcc ignores the attributes on an alias
template <class T>
struct Vectors {
  typedef T Register __attribute__((vector_size(kRegisterBytes)));
  typedef T Unaligned __attribute__((vector_size(kRegisterBytes), aligned(sizeof(T))));
};
// NOLINTEND(modernize-use-using)

template <class T>
using Register = typename Vectors<T>::Register;

template <class T>
struct Pack {
  using Scalar = T;
  using Half = Register<T>;
  static constexpr int kWidth = pack_bytes(kIsa) / sizeof(T);

  // These never change through a const pack. Without `mutable`, gcc keeps const locals in memory.
  mutable Half low, high;

  Pack() = default;
  // Takes the bits of any two registers.
  template <class Other>
  GPUBAYES_FN Pack(Other first, Other second)
      : low(reinterpret_cast<Half>(first)), high(reinterpret_cast<Half>(second)) {}
  // Subtracting 0 broadcasts, and keeps the sign of -0.
  template <class S, class = std::enable_if_t<std::is_arithmetic_v<S>>>
  GPUBAYES_FN explicit Pack(S scalar) : low(static_cast<T>(scalar) - Half{}), high(low) {}

  GPUBAYES_FN Pack operator-() const { return {-low, -high}; }
  GPUBAYES_FN Pack operator<<(int bits) const { return {low << bits, high << bits}; }
  GPUBAYES_FN Pack operator>>(int bits) const { return {low >> bits, high >> bits}; }
};

template <class To, class T>
GPUBAYES_FN To bit_cast(Pack<T> from) {
  return {from.low, from.high};
}

// A mask has all ones or all zeros in each lane of `size` bytes.
template <int size>
struct Mask {
  using Half = Register<U32>;
  mutable Half low, high;

  template <class Other>
  GPUBAYES_FN Mask(Other first, Other second)
      : low(reinterpret_cast<Half>(first)), high(reinterpret_cast<Half>(second)) {}
  GPUBAYES_FN explicit Mask(bool all) : low((all ? ~0U : 0U) - Half{}), high(low) {}

  GPUBAYES_FN Mask operator!() const { return {~low, ~high}; }
  GPUBAYES_FN Mask operator&&(Mask other) const { return {low & other.low, high & other.high}; }
  GPUBAYES_FN Mask operator||(Mask other) const { return {low | other.low, high | other.high}; }
  GPUBAYES_FN Mask operator!=(Mask other) const { return {low ^ other.low, high ^ other.high}; }
};

// The operators are not friends, because gcc does not apply the target pragma to those.
#define GPUBAYES_OPERATOR(op, Result)                                     \
  template <class T>                                                      \
  GPUBAYES_FN Result operator op(Pack<T> a, Pack<T> b) {                  \
    return {a.low op b.low, a.high op b.high};                            \
  }                                                                       \
  template <class T>                                                      \
  GPUBAYES_FN Result operator op(Pack<T> a, typename Pack<T>::Scalar b) { \
    return a op Pack<T>(b);                                               \
  }                                                                       \
  template <class T>                                                      \
  GPUBAYES_FN Result operator op(typename Pack<T>::Scalar a, Pack<T> b) { \
    return Pack<T>(a) op b;                                               \
  }

GPUBAYES_OPERATOR(+, Pack<T>)
GPUBAYES_OPERATOR(-, Pack<T>)
GPUBAYES_OPERATOR(*, Pack<T>)
GPUBAYES_OPERATOR(/, Pack<T>)
GPUBAYES_OPERATOR(&, Pack<T>)
GPUBAYES_OPERATOR(|, Pack<T>)
GPUBAYES_OPERATOR(^, Pack<T>)
GPUBAYES_OPERATOR(<, Mask<sizeof(T)>)
GPUBAYES_OPERATOR(<=, Mask<sizeof(T)>)
GPUBAYES_OPERATOR(>, Mask<sizeof(T)>)
GPUBAYES_OPERATOR(>=, Mask<sizeof(T)>)
GPUBAYES_OPERATOR(==, Mask<sizeof(T)>)
GPUBAYES_OPERATOR(!=, Mask<sizeof(T)>)
#undef GPUBAYES_OPERATOR

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
