#include "models/regression/level_index.h"

#include <limits>

#include "base/error.h"

namespace gpubayes::regression {
namespace {

// Slices are short enough to fill a GPU, and long enough that there are few partial sums to add.
Slices slice_levels(int levels) {
  constexpr int kMaxSlices = 2048;  // This gives a large GPU about four waves of blocks.
  return {static_cast<int>(round_up(levels, kTile)),
          static_cast<int>(round_up(divide_up(levels, kMaxSlices), kBlockItems))};
}

}  // namespace

LevelIndex::LevelIndex(int level_count, const int* row_levels, int width, const double* z, int rows,
                       int slice_length, Queue& queue)
    : levels(slice_levels(level_count)), order{}, part_sums_{} {
  std::vector<int> from_zero(round_up(rows, kTile)), sizes(level_count);
  for (int i = 0; i < rows; ++i) ++sizes[from_zero[i] = row_levels[i] - 1];
  level = queue.store(from_zero);

  // A level that does not fit in what is left of a slice starts the next one.
  std::vector<Range> ranges, parts;
  std::vector<int> starts{0}, range_starts{0}, next_positions(level_count);
  Index end = 0;
  const auto close_slice = [&] {
    end = round_up(end, kTile);
    if (end > std::numeric_limits<int>::max() - 2 * kMaxSliceRows)
      throw Error("There are too many rows.");
    starts.push_back(static_cast<int>(end));
    range_starts.push_back(static_cast<int>(ranges.size()));
  };
  int next_part = levels.items;
  for (int j = 0; j < level_count; ++j) {
    const int first_part = next_part;
    for (int done = 0; done == 0 || done < sizes[j]; done += slice_length) {
      const int length = std::min(slice_length, sizes[j] - done);
      // A level with no rows takes a position too, which bounds the ranges in a slice.
      const int positions = std::max(length, 1);
      if (end + positions > starts.back() + slice_length) close_slice();
      const int begin = static_cast<int>(end);
      if (done == 0) next_positions[j] = begin;
      ranges.push_back({begin, begin + length, sizes[j] > slice_length ? next_part++ : j});
      end += positions;
    }
    if (next_part > first_part) parts.push_back({first_part, next_part, j});
  }
  close_slice();
  sum_items = next_part + kTile;
  part_sums_.count = static_cast<int>(parts.size());
  part_sums_.ranges = queue.store(parts);

  // A pack may read past the last range.
  order.positions = starts.back() + kTile;
  rows_.assign(order.positions, -1);
  std::vector<int> sorted_rows(order.positions), sorted_levels(order.positions);
  for (int i = 0; i < rows; ++i) {
    const int position = next_positions[from_zero[i]]++;
    rows_[position] = sorted_rows[position] = i;
    sorted_levels[position] = from_zero[i];
  }
  order.slices = static_cast<int>(starts.size()) - 1;
  order.starts = queue.store(starts);
  order.rows = queue.store(sorted_rows);
  order.width = width;
  order.range_count = static_cast<int>(ranges.size());
  order.level = queue.store(sorted_levels);
  order.range_starts = queue.store(range_starts);
  order.ranges = queue.store(ranges);
  if (width == 1 && all_ones(z, rows)) return;
  order.z = queue.allocate<double>(Index{order.positions} * width);
  for (Index c = 0; c < width; ++c) {
    queue.send(order.z + c * order.positions, sorted(z + c * rows, 0));
  }
}

std::vector<double> LevelIndex::sorted(const double* values, double padding) const {
  std::vector<double> result(rows_.size(), padding);
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (rows_[i] >= 0) result[i] = values == nullptr ? 1 : values[rows_[i]];
  }
  return result;
}

void LevelIndex::add_parts(Queue& queue, ChainVectors sums, int vectors, bool over_ranks) const {
  if (part_sums_.count > 0) {
    queue.launch(RangeSumKernel{part_sums_.count, vectors, part_sums_.ranges, sums, sums});
  }
  if (over_ranks) {
    queue.sum_over_ranks(sums.first, Index{levels.items} * kChains, vectors, sums.items * kChains);
  }
}

}  // namespace gpubayes::regression
