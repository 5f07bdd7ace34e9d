// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3",
// 2011) gives 128 random bits as a pure function of a key and a counter.
#pragma once

#include "gpubayes/math/lanes.h"

// NVRTC may not have cuRAND's headers.
#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)
#include <curand_philox4x32_x.h>
#endif

namespace gpubayes {

template <class Word>
struct Words {
  Word w0, w1, w2, w3;
};

template <class Word>
GPUBAYES_FN Words<Word> philox(U64 key, Words<Word> c) {
  U32 k0 = static_cast<U32>(key), k1 = static_cast<U32>(key >> 32);
#if defined(__CUDA_ARCH__) && !defined(__CUDACC_RTC__)
  const uint4 block = curand_Philox4x32_10(uint4{c.w0, c.w1, c.w2, c.w3}, uint2{k0, k1});
  return {block.x, block.y, block.z, block.w};
#else
  GPUBAYES_UNROLL
  for (int round = 0; round < 10; ++round) {
    const Pair<Word> a = multiply_words(c.w0, 0xD2511F53U), b = multiply_words(c.w2, 0xCD9E8D57U);
    c = {b.first ^ (c.w1 ^ k0), b.second, a.first ^ (c.w3 ^ k1), a.second};
    k0 += 0x9E3779B9U;
    k1 += 0xBB67AE85U;
  }
  return c;
#endif
}

}  // namespace gpubayes
