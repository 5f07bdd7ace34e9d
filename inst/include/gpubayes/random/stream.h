// A Stream gives uniform and normal numbers, from one cuRAND Philox subsequence in each lane.
#pragma once

#include "gpubayes/math/elementary.h"
#include "gpubayes/random/philox.h"

namespace gpubayes {

template <class Real>
class Stream {
 public:
  // Lane i reads subsequence `subsequence + i`, so that must be a multiple of the width. Each epoch
  // is a range of 2^32 blocks of its own; samplers use one for each sweep.
  GPUBAYES_FN Stream(U64 key, U64 subsequence, U32 epoch = 0)
      : key_(key),
        counter_{Word(0U), Word(epoch), Lanes<Real>::lane_numbers() + static_cast<U32>(subsequence),
                 Word(static_cast<U32>(subsequence >> 32))} {}

  // Returns two uniforms from the next block, never 0 or 1.
  GPUBAYES_FN Pair<Real> uniforms() {
    const Words<Word> block = philox(key_, counter_);
    counter_.w0 = counter_.w0 + 1U;
    return {to_uniform(block.w0, block.w1), to_uniform(block.w2, block.w3)};
  }

  // Returns two independent standard normals from the next block, by the Box-Muller transform.
  GPUBAYES_FN Pair<Real> normals() {
    const Pair<Real> u = uniforms();
    const Real radius = sqrt(-2 * log_of_normal(u.first));
    const Pair<Real> direction = sin_cos_turns(u.second);
    return {radius * direction.first, radius * direction.second};
  }

  // Returns a copy that has skipped that many blocks.
  GPUBAYES_FN Stream ahead(U32 blocks) const {
    Stream copy = *this;
    copy.counter_.w0 = counter_.w0 + blocks;
    return copy;
  }

  // Takes back the last `blocks` blocks in the lanes that did not need them. A rejection loop calls
  // this so that a lane's later numbers do not depend on how long its neighbours looped.
  GPUBAYES_FN void rewind(MaskOf<Real> unused, U32 blocks) {
    counter_.w0 = counter_.w0 - select(unused, Word(blocks), Word(0U));
  }

 private:
  using Word = typename Lanes<Real>::Word;
  using Bits = BitsOf<Real>;

  // Returns (k + 1/2) / 2^52 for the leading 52 bits k. In float, that number is rounded.
  GPUBAYES_FN static Real to_uniform(Word high, Word low) {
    const Bits one = to_bits(Real(1));
    const Real below_one = Real(1 - FormatOf<Real>::epsilon / 2);
    if constexpr (is_single<Real>) {
      const Real coarse = bit_cast<Real>(one | (high >> 9)) - 1;
      const Real fine = bit_cast<Real>(one | (((high << 23) | (low >> 9)) >> 9)) - below_one;
      return min(mul_add(fine, Real(FormatOf<Real>::epsilon), coarse), below_one);
    } else {
      return bit_cast<Real>(one | (((Bits(high) << 32) | (Bits(low) & 0xffffffffU)) >> 12)) -
             below_one;
    }
  }

  U64 key_;
  Words<Word> counter_;
};

}  // namespace gpubayes
