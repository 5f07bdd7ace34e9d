// On the GPU, the thread group of rows.h is a warp or a block, with one thread for each chain of an
// item.
#pragma once

#include "device/cuda/pieces.cuh"
#include "models/regression/kernels/tile_product.cuh"

namespace gpubayes::regression {

constexpr int kBlockWarps = kBlockThreads / kWarp;
constexpr int kLineBytes = 128;

__device__ __forceinline__ int own_chain() { return static_cast<int>(threadIdx.x % kChains); }

__device__ __forceinline__ void prefetch_line(const void* address) {
  asm volatile("prefetch.L2 [%0];" ::"l"(address));
}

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
  __device__ Cursor rows(RowList list) const { return {list[item]}; }
  // Rows come in whole tiles, so the whole warp is here.
  __device__ void update_mean(double* means, double rate, double value) const {
    for (int gap = 1; gap < kChains; gap *= 2) value += __shfl_xor_sync(kWholeWarp, value, gap);
    if (own_chain() == 0) means[item] = (1 - rate) * means[item] + rate * value / kChains;
  }
};

// This holds what warps and blocks have in common.
struct InterleavedGroupBase {
  using Real = double;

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

  template <int count, class Body>
  __device__ __forceinline__ static void with_scratch(Body body) {
    __shared__ double memory[count];
    body(memory);
  }

  template <class T>
  __device__ __forceinline__ static void prefetch(const T* from, int count) {
#pragma unroll 1
    for (int i = static_cast<int>(threadIdx.x * (kLineBytes / sizeof(T))); i < count;
         i += threads * kLineBytes / sizeof(T)) {
      prefetch_line(from + i);
    }
  }
  template <class T>
  __device__ __forceinline__ static void prefetch_rows(const T* matrix, int columns, RowList list) {
    // If every block prefetched more than this, it would be evicted before it was read.
    constexpr int kMaxValues = (128 << 10) / sizeof(T);
    if (columns == 0 || list.count * columns > kMaxValues) return;
    if (list.rows == nullptr) {
      return prefetch(matrix + Index{list.first} * columns, list.count * columns);
    }
    if (static_cast<int>(threadIdx.x) >= list.count) return;
    const T* row = matrix + Index{list[static_cast<int>(threadIdx.x)]} * columns;
#pragma unroll 1
    for (int j = 0; j < columns; j += kLineBytes / sizeof(T)) prefetch_line(row + j);
    prefetch_line(row + columns - 1);
  }

  // The warp must have a whole tile. Its lanes take four columns at a time.
  template <class T>
  __device__ __forceinline__ static double row_product(const T* matrix, int columns,
                                                       const double* vector, Cursor at) {
    constexpr int kSteps = 2;  // A warp waits once for the loads of so many products.
    const T* left = matrix + Index{at.item} * columns;
    const double* right = vector + TileProduct::right_chain();
    TileProduct product;
    for (int first = 0; first < columns; first += kSteps * TileProduct::kInner) {
      Pair<double> values[kSteps];
      repeat<kSteps>([&](int step) {
        const int j = first + step * TileProduct::kInner + TileProduct::inner();
        values[step] = {j < columns ? __ldg(left + j) : 0.0,
                        j < columns ? __ldg(right + j * kChains) : 0.0};
      });
      repeat<kSteps>([&](int step) { product.add(values[step].first, values[step].second); });
    }
    return product.value;
  }

  template <class T>
  __device__ __forceinline__ static void row_products(const T* matrix, int columns, RowList list,
                                                      const double* vector, double* products) {
    for_each_item(0, list.count, [&](Cursor at) {
      at.store(products, row_product(matrix, columns, vector, at.rows(list)));
    });
  }

  // A warp takes a batch of 8 columns. If there are few batches, several warps share the rows of
  // each. Lanes past the last column read it again.
  template <class T>
  __device__ __forceinline__ static void column_products(const T* matrix, int columns, RowList list,
                                                         ChainVectors vectors, int parts,
                                                         ChainVectors sums) {
    __shared__ double by_thread[kBlockThreads];
    const int warp = static_cast<int>(threadIdx.x / kWarp);
    int across = 1;
    while (across < kBlockWarps && across * kTile < columns) across *= 2;
    const int shares = kBlockWarps / across, share = warp / across;
    __syncthreads();
    for (int first = 0; first < columns; first += across * kTile) {
      const int batch = first + warp % across * kTile, j = batch + TileProduct::row();
      TileProduct halves[2];
      for (int part = 0; part < parts && batch < columns; ++part) {
        const T* left = matrix + part * vectors.items * columns + min(j, columns - 1);
        const double* right = vectors[part] + TileProduct::right_chain();
#pragma unroll 2
        for (int tile = share * kTile; tile < list.count; tile += shares * kTile) {
          repeat<2>([&](int half) {
            const int i = tile + half * TileProduct::kInner + TileProduct::inner();
            halves[half].add(__ldg(left + Index{list[i]} * columns), right[i * kChains]);
          });
        }
      }
      double total = halves[0].value + halves[1].value;
      if (shares > 1) {
        by_thread[threadIdx.x] = total;
        __syncthreads();
        for (int other = 1; other < shares && share == 0; ++other) {
          total += by_thread[threadIdx.x + other * across * kWarp];
        }
      }
      if (share == 0 && j < columns) sums[j][own_chain()] = total;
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
