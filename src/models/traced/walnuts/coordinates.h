// One chain's vectors, as the threads that share it see them. A thread only ever touches its own
// coordinates, so the threads need to meet only for sums.
#pragma once

#include "models/traced/walnuts/kernel.h"

namespace gpubayes::traced::walnuts {

struct Vector {
  double* first;
  int stride;

  GPUBAYES_FN double& operator[](int i) const { return first[Index{i} * stride]; }
};

template <int threads>
struct Coordinates {
  const Memory& memory;
  int chain, rank;

  GPUBAYES_FN Vector own(int number) const {
    return {memory.vectors + (Index{chain} * kVectors + number) * memory.size, 1};
  }
  // The arrays from `base` are laid out as the graph's are.
  GPUBAYES_FN Vector in(double* base, expr::Array array) const {
    expr::Arguments arguments = memory.graph;
    arguments.memory = base;
    return {arguments.values(array, chain / memory.width, memory.width) + chain % memory.width,
            memory.width};
  }
  GPUBAYES_FN Vector trial(expr::Array array) const { return in(memory.graph.memory, array); }

  template <class Body>
  GPUBAYES_FN void each(Body body) const {
    for (int i = rank; i < memory.size; i += threads) body(i);
  }
  GPUBAYES_FN void copy(Vector to, Vector from) const {
    each([&](int i) { to[i] = from[i]; });
  }
  GPUBAYES_FN void copy_pair(int to, int from) const {
    copy(own(to), own(from));
    copy(own(to + 1), own(from + 1));
  }

  // Every thread gets the same bits, so all take the same branches.
  template <class Term>
  GPUBAYES_FN double sum(Term term) const {
    double total = 0;
    each([&](int i) { total += term(i); });
#if defined(__CUDA_ARCH__)
    for (int gap = 1; gap < kWarp; gap *= 2) total += __shfl_xor_sync(~0U, total, gap);
    if constexpr (threads > kWarp) {
      __shared__ double by_warp[threads / kWarp];
      meet();
      if (rank % kWarp == 0) by_warp[rank / kWarp] = total;
      meet();
      total = 0;
      for (const double part : by_warp) total += part;
    }
#endif
    return total;
  }

  GPUBAYES_FN static void meet() {
#if defined(__CUDA_ARCH__)
    if constexpr (threads > kWarp) {
      __syncthreads();
    } else {
      __syncwarp();
    }
#endif
  }
};

}  // namespace gpubayes::traced::walnuts
