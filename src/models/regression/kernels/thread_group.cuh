// On the GPU, the thread group of rows.h is a warp or a block, with one thread for each chain of an
// item.
#pragma once

#include "device/cuda/pieces.cuh"
#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

constexpr int kBlockWarps = kBlockThreads / kWarp;
constexpr unsigned kWholeWarp = ~0U;

__device__ __forceinline__ int own_chain() { return static_cast<int>(threadIdx.x % kChains); }

struct Cursor {
  int item;

  __device__ U64 lane() const { return static_cast<U64>(item) * kChains + own_chain(); }
  __device__ double load(const double* interleaved) const { return interleaved[lane()]; }
  __device__ void store(double* interleaved, double value) const { interleaved[lane()] = value; }
  __device__ double gather(const double* interleaved, const int* indices) const {
    return Cursor{__ldg(indices + item)}.load(interleaved);
  }
  template <class T>
  __device__ double broadcast(const T* values) const {
    return __ldg(values + item);
  }
  __device__ double masked(double value) const { return value; }
  // Rows come in whole tiles, so the whole warp is here.
  __device__ void update_mean(double* means, double rate, double value) const {
    for (int gap = 1; gap < kChains; gap *= 2) value += __shfl_xor_sync(kWholeWarp, value, gap);
    if (own_chain() == 0) means[item] = (1 - rate) * means[item] + rate * value / kChains;
  }
};

// This holds what warps and blocks have in common.
struct InterleavedGroupBase {
  using Real = double;
  // Each thread keeps this many loads in flight.
  static constexpr int kUnroll = 8;

  __device__ static double chain_value(const double* per_chain) {
    return __ldg(per_chain + own_chain());
  }
};

template <int threads>
struct InterleavedGroup : InterleavedGroupBase {
  template <class Body>
  __device__ __forceinline__ static void for_each_item(int begin, int end, Body body) {
    const int first = begin + static_cast<int>(threadIdx.x % threads / kChains);
    for (int item = first; item < end; item += threads / kChains) body(Cursor{item});
  }

  template <class Body>
  __device__ __forceinline__ static void distribute(int count, Body body) {
    __syncthreads();
    // With few calls, the whole block shares each one. Otherwise each warp takes its own.
    if (count < kBlockWarps / 2) {
      for (int i = 0; i < count; ++i) body(InterleavedGroup(), i);
      return;
    }
    for (int i = static_cast<int>(threadIdx.x / kWarp); i < count; i += kBlockWarps) {
      body(InterleavedGroup<kWarp>(), i);
    }
  }

  template <class T>
  __device__ __forceinline__ static void prefetch(const T* from, Index count) {
    constexpr int kLine = 128 / sizeof(T);  // This is one cache line.
    // If every block prefetched more than this, it would be evicted before it was read.
    constexpr int kMaxValues = (128 << 10) / sizeof(T);
    if (count > kMaxValues) return;
    for (int i = static_cast<int>(threadIdx.x % threads) * kLine; i < count; i += threads * kLine) {
      asm volatile("prefetch.L2 [%0];" ::"l"(from + i));
    }
  }

  __device__ __forceinline__ static void store_sum(double* per_chain, double value) {
    for (int gap = kChains; gap < kWarp; gap *= 2) value += __shfl_xor_sync(kWholeWarp, value, gap);
    if constexpr (threads > kWarp) {
      __shared__ double by_warp[kBlockWarps][kChains];
      __syncthreads();
      if (threadIdx.x % kWarp < kChains) by_warp[threadIdx.x / kWarp][own_chain()] = value;
      __syncthreads();
      if (threadIdx.x < kChains) {
        for (int warp = 1; warp < kBlockWarps; ++warp) value += by_warp[warp][own_chain()];
      }
    }
    if (threadIdx.x % threads < kChains) per_chain[own_chain()] = value;
  }
};

template <int threads>
__device__ InterleavedGroup<threads> interleaved_group(cuda::ThreadGroup<threads> /*group*/) {
  return {};
}

}  // namespace gpubayes::regression
