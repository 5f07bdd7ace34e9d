// A Mask holds a truth value for each lane of a pack. Comparisons make one, and any() and select()
// read it.
#pragma once

#include "device/cpu/instructions.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

// The lanes have `size` bytes.
template <int size>
struct Mask {
  using Half = instruction::Flags<size>;
  mutable Half low, high;

  template <class Other>
  GPUBAYES_FN Mask(Other first, Other second) : low(Half(first)), high(Half(second)) {}
  GPUBAYES_FN explicit Mask(bool all) : low((all ? ~0U : 0U) - Half{}), high(low) {}

  GPUBAYES_FN Mask operator!() const { return {~low, ~high}; }
  GPUBAYES_FN Mask operator&&(Mask other) const { return {low & other.low, high & other.high}; }
  GPUBAYES_FN Mask operator||(Mask other) const { return {low | other.low, high | other.high}; }
  GPUBAYES_FN Mask operator!=(Mask other) const { return {low ^ other.low, high ^ other.high}; }
};

// `predicate` is the comparison's name in AVX-512.
#if GPUBAYES_ISA == 2
#define GPUBAYES_COMPARISON(op, predicate)                                         \
  GPUBAYES_OPERATOR(op, Mask<sizeof(T)>,                                           \
                    Mask<sizeof(T)>(instruction::compare<predicate>(a.low, b.low), \
                                    instruction::compare<predicate>(a.high, b.high)))
#else
#define GPUBAYES_COMPARISON(op, predicate) \
  GPUBAYES_OPERATOR(op, Mask<sizeof(T)>, Mask<sizeof(T)>(a.low op b.low, a.high op b.high))
#endif
GPUBAYES_COMPARISON(<, _CMP_LT_OQ)
GPUBAYES_COMPARISON(<=, _CMP_LE_OQ)
GPUBAYES_COMPARISON(>, _CMP_GT_OQ)
GPUBAYES_COMPARISON(>=, _CMP_GE_OQ)
GPUBAYES_COMPARISON(==, _CMP_EQ_OQ)
GPUBAYES_COMPARISON(!=, _CMP_NEQ_UQ)
#undef GPUBAYES_COMPARISON
#undef GPUBAYES_OPERATOR

template <int size>
GPUBAYES_FN bool any(Mask<size> mask) {
  return instruction::any(mask.low | mask.high);
}

template <class T>
GPUBAYES_FN Pack<T> select(Mask<sizeof(T)> mask, Pack<T> yes, Pack<T> no) {
  using instruction::Bits;
  return {instruction::blend(mask.low, Bits(yes.low), Bits(no.low)),
          instruction::blend(mask.high, Bits(yes.high), Bits(no.high))};
}

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
