#include "models/regression/data.h"

#include <numeric>

#include "base/parallel.h"

namespace gpubayes::regression {
namespace {

// One warp sums at most this many rows, so that a large level does not hold up the kernel.
constexpr int kMaxRangeLength = 256;
// A GPU block takes this many items at a time.
constexpr int kBlockItems = kBlockThreads / kChains;

// Slices are short enough to fill a GPU, and long enough that there are few partial sums to add.
Slices make_slices(int items, int min_length) {
  constexpr int kMaxSlices = 2048;  // This gives a large GPU about four waves of blocks.
  const Index length = round_up(divide_up(items, kMaxSlices), kBlockItems);
  return {static_cast<int>(round_up(items, kTile)), std::max(min_length, static_cast<int>(length))};
}

// A null `values` stands for all ones.
const double* copy_rows(Queue& queue, const double* values, int rows, double padding) {
  std::vector<double> padded(round_up(rows, kTile), padding);
  for (int i = 0; i < rows; ++i) padded[i] = values == nullptr ? 1 : values[i];
  return queue.store(padded);
}

template <class T>
const T* copy_design(const Model& model, Queue& queue, int threads) {
  // The host tiles 32 MiB of doubles at a time, so it never holds a second copy of the matrix. A
  // thread takes few enough rows that its tiles stay in the cache.
  constexpr Index kBatchValues = Index{1} << 22, kChunkRows = 512;
  const Index columns = model.columns, rows = round_up(model.rows, kTile);
  const Index batch_rows = round_up(kBatchValues / (columns + 1) + 1, kTile);
  T* tiles = queue.allocate<T>(rows * columns);
  std::vector<T> batch;
  for (Index first = 0; first < rows; first += batch_rows) {
    const Index count = std::min(batch_rows, rows - first);
    batch.resize(count * columns);
    parallel_for(divide_up(count, kChunkRows), threads, [&](Index chunk) {
      for (int j = 0; j < columns; ++j) {
        const double* values = model.column(j) + first;
        for (Index i = chunk * kChunkRows; i < std::min(count, (chunk + 1) * kChunkRows); ++i) {
          batch[tile_index(i, j, columns)] =
              static_cast<T>(first + i < model.rows ? values[i] - model.centre[j] : 0);
        }
      }
    });
    queue.send(tiles + first * columns, batch);
  }
  return tiles;
}

// Sets the ranges to sum, given the position at which each level's rows start.
void divide_levels(GroupingData& data, const std::vector<int>& starts, Queue& queue) {
  std::vector<Range> ranges, parts;
  int next = data.levels.items;
  for (int level = 0; level + 1 < static_cast<int>(starts.size()); ++level) {
    const int begin = starts[level], end = starts[level + 1], first = next;
    if (end - begin <= kMaxRangeLength) {
      ranges.push_back({begin, end, level});
      continue;
    }
    for (int from = begin; from < end; from += kMaxRangeLength) {
      ranges.push_back({from, std::min(end, from + kMaxRangeLength), next++});
    }
    parts.push_back({first, next, level});
  }
  data.sum_items = next + kTile;
  data.level_sum_kernel.count = static_cast<int>(ranges.size());
  data.level_sum_kernel.ranges = queue.store(ranges);
  data.part_sum_kernel.count = static_cast<int>(parts.size());
  data.part_sum_kernel.ranges = queue.store(parts);
}

// A pass reads each slice of the design twice. On a GPU the slices of all running blocks must stay
// in the cache in between.
Slices slice_rows(const Model& model, const Settings& settings) {
  // `kCachedBytes` is roughly one running block's share of a large GPU's L2 cache.
  constexpr int kDefaultLength = 512, kCachedBytes = 56 << 10;
  Slices slices = make_slices(model.rows, kDefaultLength);
  if (settings.device == Device::kGpu) {
    const int row_bytes = (model.columns + 1) * (settings.precision == Precision::kSingle ? 4 : 8);
    const int cached = kCachedBytes / row_bytes / kBlockItems * kBlockItems;
    slices.length = std::clamp(cached, kBlockItems, kDefaultLength);
  }
  return slices;
}

}  // namespace

GroupingData index_levels(int levels, const int* level, int width, const double* z, int rows,
                          Queue& queue) {
  GroupingData data{};
  data.levels = make_slices(levels, kBlockItems);
  std::vector<int> from_zero(round_up(rows, kTile)), starts(levels + 1);
  for (int i = 0; i < rows; ++i) {
    from_zero[i] = level[i] - 1;
    ++starts[level[i]];
  }
  data.level = queue.store(from_zero);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  divide_levels(data, starts, queue);

  // A pack may read past the last range.
  const int positions = rows + kTile;
  std::vector<int> order(positions);
  for (int i = 0; i < rows; ++i) order[starts[from_zero[i]]++] = i;
  data.level_sum_kernel.positions = positions;
  data.level_sum_kernel.width = width;
  data.level_sum_kernel.rows = queue.store(order);

  for (int c = 0; c < width; ++c) {
    const double* column = z + Index{c} * rows;
    const bool ones = std::all_of(column, column + rows, [](double value) { return value == 1; });
    data.z.push_back(ones ? nullptr : copy_rows(queue, column, rows, 0));
  }
  if (width == 1 && data.z[0] == nullptr) return data;
  data.level_sum_kernel.z = queue.allocate<double>(Index{positions} * width);
  std::vector<double> sorted(rows);
  for (int c = 0; c < width; ++c) {
    for (int i = 0; i < rows; ++i) sorted[i] = z[Index{c} * rows + order[i]];
    queue.send(data.level_sum_kernel.z + Index{c} * positions, sorted);
  }
  return data;
}

// Padded rows have no weight, and a response that every family allows.
DeviceData::DeviceData(const Model& model, Queue& queue, const Settings& settings)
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
    groupings.push_back(index_levels(grouping.levels, grouping.level, grouping.width, grouping.z,
                                     model.rows, queue));
    covariance_priors.push_back(grouping.prior);
  }
  priors = host_priors = {model.family.index,
                          model.family.scale_power,
                          static_cast<int>(groupings.size()),
                          static_cast<int>(model.distinct_responses.size()),
                          model.family.quadratic,
                          model.marginal_t,
                          model.aux_prior,
                          model.horseshoe,
                          model.coefficient_priors.data(),
                          covariance_priors.data(),
                          model.distinct_responses.data(),
                          model.response_weights.data()};
  priors.coefficients = queue.store(model.coefficient_priors);
  priors.covariances = queue.store(covariance_priors);
  priors.distinct_responses = queue.store(model.distinct_responses);
  priors.response_weights = queue.store(model.response_weights);
}

}  // namespace gpubayes::regression
