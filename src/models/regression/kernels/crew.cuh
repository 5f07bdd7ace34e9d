// A warp or a block as the crew of rows.h, with a thread for each chain of an item.
#pragma once

#include "device/cuda/pieces.cuh"
#include "models/regression/kernels/tasks.h"

namespace gpubayes::cuda {

using glm::kChains;
constexpr int kWarps = glm::kBlockThreads / kWarp;
constexpr unsigned kAll = ~0U;

__device__ __forceinline__ int own_chain() { return static_cast<int>(threadIdx.x % kChains); }

struct At {
  int item;

  __device__ U64 lane() const { return static_cast<U64>(item) * kChains + own_chain(); }
  __device__ double load(const double* quads) const { return quads[lane()]; }
  __device__ void store(double* quads, double value) const { quads[lane()] = value; }
  __device__ double gather(const double* quads, const int* indices) const {
    return At{__ldg(indices + item)}.load(quads);
  }
  template <class T>
  __device__ double shared(const T* values) const {
    return __ldg(values + item);
  }
  __device__ double inside(double value) const { return value; }
  // Rows come in whole tiles, so the whole warp is here.
  __device__ void pool(double* means, double rate, double value) const {
    for (int gap = 1; gap < kChains; gap *= 2) value += __shfl_xor_sync(kAll, value, gap);
    if (own_chain() == 0) means[item] = (1 - rate) * means[item] + rate * value / kChains;
  }
};

// See models/regression/kernels/rows.h.
struct AnyCrew {
  using Real = double;
  static constexpr int kUnroll = 8;

  __device__ static double chain(const double* quad) { return __ldg(quad + own_chain()); }
};

template <int threads>
struct Crew : AnyCrew {
  template <class Body>
  __device__ __forceinline__ static void each(int begin, int end, Body body) {
    const int first = begin + static_cast<int>(threadIdx.x % threads / kChains);
    for (int item = first; item < end; item += threads / kChains) body(At{item});
  }

  template <class Body>
  __device__ __forceinline__ static void split(int count, Body body) {
    __syncthreads();
    if (count < kWarps / 2) {
      for (int i = 0; i < count; ++i) body(Crew(), i);
      return;
    }
    for (int i = static_cast<int>(threadIdx.x / kWarp); i < count; i += kWarps) {
      body(Crew<kWarp>(), i);
    }
  }

  // More than this from every block would be evicted before it was read.
  template <class T>
  __device__ __forceinline__ static void prefetch(const T* from, Index count) {
    constexpr int kLine = 128 / sizeof(T), kMost = (128 << 10) / sizeof(T);
    if (count > kMost) return;
    for (int i = static_cast<int>(threadIdx.x % threads) * kLine; i < count; i += threads * kLine) {
      asm volatile("prefetch.L2 [%0];" ::"l"(from + i));
    }
  }

  __device__ __forceinline__ static void total(double* quad, double value) {
    for (int gap = kChains; gap < kWarp; gap *= 2) value += __shfl_xor_sync(kAll, value, gap);
    if constexpr (threads > kWarp) {
      __shared__ double by_warp[kWarps][kChains];
      __syncthreads();
      if (threadIdx.x % kWarp < kChains) by_warp[threadIdx.x / kWarp][own_chain()] = value;
      __syncthreads();
      if (threadIdx.x < kChains) {
        for (int warp = 1; warp < kWarps; ++warp) value += by_warp[warp][own_chain()];
      }
    }
    if (threadIdx.x % threads < kChains) quad[own_chain()] = value;
  }
};

template <int threads>
__device__ Crew<threads> crew_of(ThreadGroup<threads> /*group*/) {
  return {};
}

}  // namespace gpubayes::cuda
