// The arithmetic primitives of gpubayes/math/lanes.h, for packs.
#pragma once

#include "device/cpu/mask.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

template <class T>
GPUBAYES_FN Pack<T> mul_add(Pack<T> a, Pack<T> b, Pack<T> c) {
  return {instruction::fuse(a.low, b.low, c.low), instruction::fuse(a.high, b.high, c.high)};
}

template <class T>
GPUBAYES_FN Pack<T> sqrt(Pack<T> x) {
  return {instruction::root(x.low), instruction::root(x.high)};
}

template <class T>
GPUBAYES_FN Pack<T> floor(Pack<T> x) {
  return {instruction::round_down(x.low), instruction::round_down(x.high)};
}

template <class T>
GPUBAYES_FN Pack<T> abs(Pack<T> x) {
  using Bits = typename Format<T>::Bits;
  return bit_cast<Pack<T>>(bit_cast<Pack<Bits>>(x) & (~Bits{0} >> 1));
}

// Beside doubles, a word is the low half of a 64-bit lane and the high half is junk.
GPUBAYES_FN Pair<Pack<U64>> multiply_words(Pack<U64> a, U32 b) {
  const Register<U64> factor = Pack<U64>(b).low;
  const Pack<U64> product(instruction::multiply_low(a.low, factor),
                          instruction::multiply_low(a.high, factor));
  return {product >> 32, product};
}

GPUBAYES_FN Pair<Pack<U32>> multiply_words(Pack<U32> a, U32 b) {
  const auto both = bit_cast<Pack<U64>>(a);
  const Pack<U64> even = multiply_words(both, b).second, odd = multiply_words(both >> 32, b).second;
  constexpr U64 kLow = 0xffffffffU;
  return {bit_cast<Pack<U32>>((even >> 32) | (odd & ~kLow)),
          bit_cast<Pack<U32>>((even & kLow) | (odd << 32))};
}

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
