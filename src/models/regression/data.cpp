#include "models/regression/data.h"

#include <numeric>

#include "base/parallel.h"

namespace gpubayes::glm {
namespace {

constexpr int kLongestRange = 256;
constexpr int kBlockItems = 64;  // a GPU block does this many at once

// Null `values` are all ones.
const double* copy_rows(Queue& queue, const double* values, int rows, double padding) {
  std::vector<double> padded(round_up(rows, kTile), padding);
  for (int i = 0; i < rows; ++i) padded[i] = values == nullptr ? 1 : values[i];
  return queue.store(padded);
}

template <class T>
const T* copy_design(const Model& model, Queue& queue, int threads) {
  constexpr Index kBatchValues = Index{1} << 22, kTaskRows = 512;
  const Index columns = model.columns, rows = round_up(model.rows, kTile);
  const Index batch_rows = round_up(kBatchValues / (columns + 1) + 1, kTile);
  T* tiles = queue.allocate<T>(rows * columns);
  std::vector<T> batch;
  for (Index first = 0; first < rows; first += batch_rows) {
    const Index count = std::min(batch_rows, rows - first);
    batch.resize(count * columns);
    parallel_for(divide_up(count, kTaskRows), threads, [&](Index task) {
      for (int j = 0; j < columns; ++j) {
        const double* values = model.column(j) + first;
        for (Index i = task * kTaskRows; i < std::min(count, (task + 1) * kTaskRows); ++i) {
          batch[tile_index(i, j, columns)] =
              static_cast<T>(first + i < model.rows ? values[i] - model.centre[j] : 0);
        }
      }
    });
    queue.send(tiles + first * columns, batch);
  }
  return tiles;
}

// Sets the ranges, from where each level's rows start.
void divide_levels(GroupingData& data, const std::vector<int>& starts, Queue& queue) {
  std::vector<Range> ranges, parts;
  int next = data.levels.items;
  for (int level = 0; level + 1 < static_cast<int>(starts.size()); ++level) {
    const int begin = starts[level], end = starts[level + 1], first = next;
    if (end - begin <= kLongestRange) {
      ranges.push_back({begin, end, level});
      continue;
    }
    for (int from = begin; from < end; from += kLongestRange) {
      ranges.push_back({from, std::min(end, from + kLongestRange), next++});
    }
    parts.push_back({first, next, level});
  }
  data.sum_items = next + kTile;
  data.segments.count = static_cast<int>(ranges.size());
  data.segments.ranges = queue.store(ranges);
  data.parts.count = static_cast<int>(parts.size());
  data.parts.ranges = queue.store(parts);
}

GroupingData copy_grouping(const Grouping& grouping, int rows, Queue& queue) {
  GroupingData data{};
  data.levels = slice_up(grouping.levels, 64);
  std::vector<int> level(round_up(rows, kTile)), starts(grouping.levels + 1);
  for (int i = 0; i < rows; ++i) {
    level[i] = grouping.level[i] - 1;
    ++starts[level[i] + 1];
  }
  data.level = queue.store(level);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  divide_levels(data, starts, queue);

  // A pack may read past the last range.
  const int positions = rows + kTile;
  std::vector<int> order(positions);
  for (int i = 0; i < rows; ++i) order[starts[level[i]]++] = i;
  data.segments.positions = positions;
  data.segments.width = grouping.width;
  data.segments.rows = queue.store(order);

  for (int c = 0; c < grouping.width; ++c) {
    const double* z = grouping.z + Index{c} * rows;
    const bool ones = std::all_of(z, z + rows, [](double value) { return value == 1; });
    data.z.push_back(ones ? nullptr : copy_rows(queue, z, rows, 0));
  }
  if (grouping.width == 1 && data.z[0] == nullptr) return data;
  data.segments.z = queue.allocate<double>(Index{positions} * grouping.width);
  std::vector<double> sorted(rows);
  for (int c = 0; c < grouping.width; ++c) {
    for (int i = 0; i < rows; ++i) sorted[i] = grouping.z[Index{c} * rows + order[i]];
    queue.send(data.segments.z + Index{c} * positions, sorted);
  }
  return data;
}

// A pass reads each slice of the design twice. On a GPU the slices of all running blocks must stay
// in the cache in between.
Slices slice_rows(const Model& model, const Settings& settings) {
  constexpr int kUsualLength = 512, kCachedBytes = 56 << 10;
  Slices slices = slice_up(model.rows, kUsualLength);
  if (settings.device == Device::kGpu) {
    const int row_bytes = (model.columns + 1) * (settings.precision == Precision::kSingle ? 4 : 8);
    const int cached = kCachedBytes / row_bytes / kBlockItems * kBlockItems;
    slices.length = std::clamp(cached, kBlockItems, kUsualLength);
  }
  return slices;
}

}  // namespace

Slices slice_up(int items, int least_length) {
  constexpr int kMostSlices = 2048;
  const Index length = round_up(divide_up(items, kMostSlices), kBlockItems);
  return {static_cast<int>(round_up(items, kTile)),
          std::max(least_length, static_cast<int>(length))};
}

Adder::Adder(Queue& queue, int most_vectors, Slices slices) : queue_(&queue) {
  const Index items = round_up(slices.count(), kTile);
  task_ = {1,
           0,
           queue.store(std::vector<Range>{{0, slices.count(), 0}}),
           {queue.allocate<double>(most_vectors * items * kChains), items},
           {queue.allocate<double>(Index{most_vectors} * kChains), 1}};
}

arma::mat Adder::totals(int vectors) {
  task_.vectors = vectors;
  queue_->launch(task_);
  arma::mat quads(kChains, vectors, arma::fill::none);
  queue_->download(quads.memptr(), task_.to.first, quads.n_elem * sizeof(double));
  return quads.t();
}

// Padded rows have no weight, and a response that every family allows.
Data::Data(const Model& model, Queue& queue, const Settings& settings)
    : rows(slice_rows(model, settings)),
      design{nullptr, nullptr, model.columns},
      response(copy_rows(queue, model.y, model.rows, 1)),
      weights(copy_rows(queue, model.weights, model.rows, 0)),
      offset(model.offset == nullptr ? nullptr : copy_rows(queue, model.offset, model.rows, 0)) {
  if (settings.precision == Precision::kSingle) {
    design.floats = copy_design<float>(model, queue, settings.threads);
  } else {
    design.doubles = copy_design<double>(model, queue, settings.threads);
  }
  for (const Grouping& grouping : model.groupings) {
    groupings.push_back(copy_grouping(grouping, model.rows, queue));
  }
}

}  // namespace gpubayes::glm
