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

// This defines an operator on two packs, or on a pack and a scalar. `result` is its value for the
// packs a and b. The operators are not friends, because gcc does not apply the target pragma to
// those.
#define GPUBAYES_OPERATOR(op, Result, result)                             \
  template <class T>                                                      \
  GPUBAYES_FN Result operator op(Pack<T> a, Pack<T> b) {                  \
    return result;                                                        \
  }                                                                       \
  template <class T>                                                      \
  GPUBAYES_FN Result operator op(Pack<T> a, typename Pack<T>::Scalar b) { \
    return a op Pack<T>(b);                                               \
  }                                                                       \
  template <class T>                                                      \
  GPUBAYES_FN Result operator op(typename Pack<T>::Scalar a, Pack<T> b) { \
    return Pack<T>(a) op b;                                               \
  }

#define GPUBAYES_ARITHMETIC(op) \
  GPUBAYES_OPERATOR(op, Pack<T>, Pack<T>(a.low op b.low, a.high op b.high))
GPUBAYES_ARITHMETIC(+)
GPUBAYES_ARITHMETIC(-)
GPUBAYES_ARITHMETIC(*)
GPUBAYES_ARITHMETIC(/)
GPUBAYES_ARITHMETIC(&)
GPUBAYES_ARITHMETIC(|)
GPUBAYES_ARITHMETIC(^)
#undef GPUBAYES_ARITHMETIC

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
