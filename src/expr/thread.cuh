// Generated kernels call these functions. A block has one chain group and one slice of elements.
#pragma once

#include "expr/matrices.h"
#include "expr/operations.h"

namespace gpubayes::expr {

// This is the team of matrices.h. Each chain's threads share out the indices.
template <int width, int threads>
struct BlockTeam {
  static constexpr bool kHasManyThreads = true;

  struct Pointer {
    double* first;

    __device__ double& operator[](Index i) const { return first[i * width]; }
  };

  __device__ static double constant(double value) { return value; }
  __device__ static double sqrt(double x) { return gpubayes::sqrt(x); }
  __device__ static double log(double x) { return gpubayes::log(x); }
  __device__ static double abs(double x) { return gpubayes::abs(x); }
  __device__ static double if_equal(double a, double b, double yes, double no) {
    return a == b ? yes : no;
  }
  __device__ static double if_greater(double a, double b, double yes, double no) {
    return a > b ? yes : no;
  }

  // With few columns left, several threads share each one's terms.
  template <class View, class Vector, class Finish>
  __device__ static void each_dot(Range columns, Range terms, View matrix, Vector vector,
                                  Finish finish) {
    constexpr int kLanes = threads / width, kWarpLanes = 32 / width;
    int sharing = 1;
    while (sharing < kWarpLanes && 2 * sharing * (columns.end - columns.begin) <= kLanes)
      sharing *= 2;
    const int lane = threadIdx.x / width, part = lane % sharing;
#pragma unroll 1
    for (int first = columns.begin; first < columns.end; first += kLanes / sharing) {
      const int i = first + lane / sharing;
      double sum = 0;
      if (i < columns.end) {
#pragma unroll 16
        for (int k = terms.begin + part; k < terms.end; k += sharing) {
          sum = mul_add(matrix(k, i), vector(k), sum);
        }
      }
      for (int gap = 1; gap < sharing; gap *= 2) sum += __shfl_xor_sync(~0U, sum, gap * width);
      if (i < columns.end && part == 0) finish(i, sum);
    }
    __syncthreads();
  }
  template <class Body>
  __device__ static void each(int begin, int end, Body body) {
#pragma unroll 1
    for (int i = begin + threadIdx.x / width; i < end; i += threads / width) body(i);
    __syncthreads();
  }
  template <class Body>
  __device__ static void each(int begin, int end, int columns, Body body) {
    const int rows = end - begin;
    each(0, rows * columns, [&](int i) { body(begin + i % rows, i / rows); });
  }
};

template <int width, int threads>
struct Thread {
  static constexpr int kLanes = threads / width, kWarps = threads / 32;

  const Arguments& arguments;

  // The groups of one slice are neighbours, because they read the same data.
  __device__ int group() const { return blockIdx.x; }
  __device__ int slice() const { return blockIdx.y; }
  __device__ int chain() const { return threadIdx.x % width; }
  __device__ int lane() const { return threadIdx.x / width; }
  __device__ int first(Loop loop) const { return loop.begin(slice()) + lane(); }

  __device__ double& at(Array array, int i) const {
    return (arguments.values(array, group(), width) + chain())[Index{i} * width];
  }
  __device__ double data(Index offset) const { return __ldg(arguments.data + offset); }
  __device__ int index(Index offset) const { return __ldg(arguments.indices + offset); }

  template <class Term>
  __device__ static double sum_terms(int begin, int end, Term term) {
    double sum = 0;
#pragma unroll 8
    for (int k = begin; k < end; ++k) sum += term(k);
    return sum;
  }
  __device__ double segment(Array array, Index table, int i) const {
    return sum_terms(index(table + i), index(table + i + 1),
                     [&](int k) { return at(array, index(table + k)); });
  }
  __device__ double row_dot(Array array, Index table, int rows, int columns, int i) const {
    return sum_terms(0, columns,
                     [&](int j) { return data(table + Index{j} * rows + i) * at(array, j); });
  }
  __device__ double column_dot(Array array, Index table, int rows, int columns, int i) const {
    const Terms terms = column_dot_terms(rows, columns, i);
    return sum_terms(terms.begin, terms.end,
                     [&](int k) { return data(table + terms.first + k) * at(array, k); });
  }
  __device__ double product(Array a, Array b, int inner, int part, int rows, int columns,
                            int i) const {
    const Terms terms = product_terms(inner, part, rows, columns, i);
    return sum_terms(terms.begin, terms.end, [&](int k) {
      return at(a, static_cast<int>(terms.first) + k) * at(b, static_cast<int>(terms.second) + k);
    });
  }
  __device__ void matrix(Code code, int rows, int columns, Array a, Array b, Array result) const {
    using Team = BlockTeam<width, threads>;
    using Pointer = typename Team::Pointer;
    run_matrix(Team(), code, rows, columns, Pointer{&at(a, 0)}, Pointer{&at(b, 0)},
               Pointer{&at(result, 0)});
  }
  __device__ double random(bool normal, int i) const {
    return draw<double>(arguments, normal, group() * width + chain(), i);
  }

  // This stores each chain's sum or maximum over the block.
  template <bool largest>
  __device__ void reduce(Array array, double value) const {
    __shared__ double by_warp[kWarps][width];
    const auto merge = [](double a, double b) { return largest ? max(a, b) : a + b; };
    for (int gap = width; gap < 32; gap *= 2) {
      value = merge(value, __shfl_xor_sync(~0U, value, gap));
    }
    __syncthreads();
    if (threadIdx.x % 32 < width) by_warp[threadIdx.x / 32][chain()] = value;
    __syncthreads();
    if (threadIdx.x >= width) return;
    for (int warp = 1; warp < kWarps; ++warp) value = merge(value, by_warp[warp][chain()]);
    at(array, slice()) = value;
  }
};

}  // namespace gpubayes::expr
