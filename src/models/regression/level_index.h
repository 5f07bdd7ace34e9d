// LevelIndex sorts rows by the levels of a factor, so that kernels can sum over each level's rows.
#pragma once

#include "device/queue.h"
#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

// A GPU block takes this many items at a time.
constexpr int kBlockItems = kBlockThreads / kChains;

inline bool all_ones(const double* values, int count) {
  return std::all_of(values, values + count, [](double value) { return value == 1; });
}

struct LevelIndex {
  // `row_levels` run from 1, and `z` is a matrix of `rows` by `width`. A slice has at most
  // `slice_length` positions. The order gets no response or weights.
  LevelIndex(int level_count, const int* row_levels, int width, const double* z, int rows,
             int slice_length, Queue& queue);

  // Returns the values of the rows at their positions. A null `values` stands for all ones.
  std::vector<double> sorted(const double* values, double padding) const;
  // Completes the levels' sums in the first `vectors`, after a kernel has summed the ranges.
  // With `over_ranks`, the other ranks' sums for the same levels are added too.
  void add_parts(Queue& queue, ChainVectors sums, int vectors, bool over_ranks) const;

  Slices levels;
  RowOrder order;
  const int* level;  // This has each row's level, from 0, in the rows' own order.
  // A vector of sums needs this many items. A level with more rows than a slice is summed in parts,
  // whose sums are stored after those of the levels.
  int sum_items;

 private:
  std::vector<int> rows_;  // A position that only pads a slice has -1.
  RangeSumKernel part_sums_;
};

}  // namespace gpubayes::regression
