// The team of mcmc/dense/algebra.h on the GPU, which is one block.
#pragma once

#include "device/kernel.h"
#include "gpubayes/math/elementary.h"
#include "mcmc/dense/matrix.h"

namespace gpubayes::cuda {

class DenseTeam {
 public:
  // Fewer threads timed no faster on small matrices.
  static constexpr int kThreads = 512;

  // Each loop runs once or a few times, so unrolling would only cost instruction fetches.
  template <class Body>
  __device__ __forceinline__ static void each(int count, Body body) {
#pragma unroll 1
    for (int i = rank(); i < count; i += kThreads) body(i);
    __syncthreads();
  }
  template <class Body>
  __device__ __forceinline__ static void each(int rows, int columns, Body body) {
    each(rows * columns, [&](int i) {
      const int j = quotient(i, rows);
      body(i - j * rows, j);
    });
  }
  template <class Body>
  __device__ __forceinline__ static void each_run(int count, Body body) {
    each(count, [&](int i) { body(i, 0.0); });
  }
  template <class Body>
  __device__ __forceinline__ static void once(Body body) {
    __syncthreads();
    if (rank() == 0) body();
    __syncthreads();
  }

  template <class Term>
  __device__ __forceinline__ static double sum(int count, Term term) {
    double total = 0;
#pragma unroll 1
    for (int i = rank(); i < count; i += kThreads) total += term(i);
    return add_up(total);
  }
  template <class Term>
  __device__ __forceinline__ static double sum(int rows, int columns, Term term) {
    return sum(rows * columns, [&](int i) {
      const int j = quotient(i, rows);
      return term(i - j * rows, j);
    });
  }

  // Eight lanes share each column.
  __device__ __noinline__ static void column_dots(double* to, dense::Matrix a, dense::Matrix b) {
    constexpr int kLanes = 8;
#pragma unroll 1
    for (int first = 0; first < a.columns; first += kThreads / kLanes) {
      const int j = first + rank() / kLanes;
      double sum = 0;
#pragma unroll 4
      for (int i = rank() % kLanes; i < a.rows && j < a.columns; i += kLanes) {
        sum = mul_add(a(i, j), b(i, j), sum);
      }
      for (int gap = kLanes / 2; gap > 0; gap /= 2) sum += __shfl_xor_sync(~0U, sum, gap);
      if (rank() % kLanes == 0 && j < a.columns) to[j] = sum;
    }
    __syncthreads();
  }

  // One copy of each saves more time in fetching instructions than the calls take.
  __device__ __noinline__ static double log(double x) { return gpubayes::log(x); }
  __device__ __noinline__ static double exp(double x) { return gpubayes::exp(x); }

  __device__ static void multiply(dense::Matrix to, dense::Matrix a, dense::Matrix b) {
    product(to, a, b, 1, false);
  }
  __device__ static void add_product(dense::Matrix to, dense::Matrix a, dense::Matrix b,
                                     double factor = 1) {
    product(to, a, b, factor, true);
  }

  // A step reads its pivot's column and writes only later ones, so it needs one barrier. A thread
  // has one row of every few columns, and holds those of the last columns in registers until each
  // becomes the pivot's. The spare column has the inverses of the pivots.
  __device__ __noinline__ static void eliminate(dense::Matrix work, bool symmetric) {
    constexpr int kHeld = 4;
    const int size = work.rows, stride = work.column_stride, group = quotient(rank(), size),
              row = rank() - group * size, groups = max(quotient(kThreads, size), 1);
    const int last = group < groups ? size - 1 - group : -1;
    double* const inverses = work.first + size * stride;
    double held[kHeld];
#pragma unroll
    for (int s = 0; s < kHeld; ++s)
      held[s] = last - s * groups > 0 ? work.first[row + (last - s * groups) * stride] : 0;
    each(size, [&](int j) { inverses[j] = -__drcp_rn(work.first[j + j * stride]); });
    const double* pivots = work.first;
#pragma unroll 1
    for (int j = 0; j + 1 < size; ++j, pivots += stride) {
      const int rows = last <= j ? 0 : (symmetric ? size : j + 1);
      const auto multiplier = [&](int i) { return (i == j ? 1 : pivots[i]) * inverses[j]; };
      const auto write = [&](int i, int c, double value) {
        work.first[i + c * stride] = value;
        if (i == j + 1 && c == j + 1) inverses[c] = -__drcp_rn(value);
      };
      if (row < rows) {
        const double scaled = multiplier(row);
        double next = 0;
        bool has_next = false;
#pragma unroll
        for (int s = 0; s < kHeld; ++s) {
          const int c = last - s * groups;
          if (c > j) held[s] = mul_add(pivots[c], scaled, row == j ? 0 : held[s]);
          next = c == j + 1 ? held[s] : next;
          has_next = has_next || c == j + 1;
        }
        if (has_next) write(row, j + 1, next);
      }
#pragma unroll 1
      for (int i = row, first = last - kHeld * groups; i < rows; i += kThreads, first = last) {
        if (first <= j) continue;
        const double scaled = multiplier(i);
#pragma unroll 1
        for (int c = first; c > j; c -= groups)
          write(i, c, mul_add(pivots[c], scaled, i == j ? 0 : work.first[i + c * stride]));
      }
      __syncthreads();
    }
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;

  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ __noinline__ static int large_quotient(int a, int b) { return a / b; }
  // Below 2^20, a division of floats is exact enough, and several times as fast as one of integers.
  __device__ static int quotient(int a, int b) {
    if (a >= 1 << 20) return large_quotient(a, b);
    return static_cast<int>(__fdividef(static_cast<float>(a) + 0.5F, static_cast<float>(b)));
  }

  // Every thread adds in the same order, and so gets the same total.
  __device__ __noinline__ static double add_up(double value) {
    __shared__ double by_warp[kWarps];
    for (int gap = kWarp / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(~0U, value, gap);
    if (rank() % kWarp == 0) by_warp[rank() / kWarp] = value;
    __syncthreads();
    value = by_warp[rank() % kWarps];
    for (int gap = kWarps / 2; gap > 0; gap /= 2) value += __shfl_xor_sync(~0U, value, gap);
    __syncthreads();
    return value;
  }

  // This adds a 16 by 4 matrix times a 4 by 8 one to a warp's sums. Lane 4 i + m has entries (i, m)
  // and (i + 8, m) of the first and (m, i) of the second. It has columns 2 m and 2 m + 1 of those
  // rows of the sums.
  __device__ __forceinline__ static void add_tile(double (&sums)[4], double top, double bottom,
                                                  double right) {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(top), "d"(bottom), "d"(right));
#else
    const int lane = rank() % kWarp;
#pragma unroll
    for (int m = 0; m < 4; ++m) {
#pragma unroll
      for (int s = 0; s < 4; ++s) {
        sums[s] = mul_add(__shfl_sync(~0U, s < 2 ? top : bottom, lane / 4 * 4 + m),
                          __shfl_sync(~0U, right, (lane % 4 * 2 + s % 2) * 4 + m), sums[s]);
      }
    }
#endif
  }

  // A warp takes 16 rows by 8 columns at a time. Lanes past an edge read the edge, and their sums
  // are dropped. The first batch of steps is the incomplete one, so the others need no tests.
  __device__ __noinline__ static void product(dense::Matrix to, dense::Matrix a, dense::Matrix b,
                                              double factor, bool adding) {
    constexpr int kSteps = 3, kBatch = 4 * kSteps;  // A warp waits once for a batch's loads.
    const int lane = rank() % kWarp, i = lane / 4, m = lane % 4;
    const int down = (to.rows + 15) / 16, tiles = down * ((to.columns + 7) / 8);
    const int batches = (a.columns + kBatch - 1) / kBatch, start = a.columns - batches * kBatch + m;
    const Index left_step = 4 * a.column_stride, right_step = 4 * b.row_stride;
#pragma unroll 1
    for (int tile = rank() / kWarp; tile < tiles; tile += kWarps) {
      const int across = quotient(tile, down), row = (tile - across * down) * 16 + i;
      const double* top = &a(min(row, to.rows - 1), start);
      const double* bottom = &a(min(row + 8, to.rows - 1), start);
      const double* right = &b(start, min(across * 8 + i, to.columns - 1));
      double sums[4] = {};
      const auto add_batch = [&](int first) {
        double values[kSteps][3];
#pragma unroll
        for (int step = 0; step < kSteps; ++step) {
          const bool inside = first + 4 * step >= 0;
          values[step][0] = inside ? *top : 0;
          values[step][1] = inside ? *bottom : 0;
          values[step][2] = inside ? *right : 0;
          top += left_step;
          bottom += left_step;
          right += right_step;
        }
#pragma unroll
        for (const double* step : values) add_tile(sums, step[0], step[1], step[2]);
      };
      if (batches > 0) add_batch(start);
#pragma unroll 2
      for (int batch = 1; batch < batches; ++batch) add_batch(0);

      const int column = across * 8 + 2 * m;
      double* const corner = to.first + row + column * to.column_stride;
      const auto inside = [&](int s) {
        return row + s / 2 * 8 < to.rows && column + s % 2 < to.columns;
      };
      const auto entry = [&](int s) { return corner + s / 2 * 8 + s % 2 * to.column_stride; };
#pragma unroll
      for (int s = 0; s < 4; ++s)
        sums[s] = mul_add(factor, sums[s], adding && inside(s) ? *entry(s) : 0);
#pragma unroll
      for (int s = 0; s < 4; ++s) {
        if (inside(s)) *entry(s) = sums[s];
      }
    }
    __syncthreads();
  }
};

}  // namespace gpubayes::cuda
