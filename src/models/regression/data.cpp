#include "models/regression/data.h"

#include <numeric>

#include "base/parallel.h"

namespace gpubayes::regression {
namespace {

// A null `values` stands for all ones.
const double* copy_rows(Queue& queue, const double* values, int rows, double padding) {
  std::vector<double> padded(round_up(rows, kTile), padding);
  for (int i = 0; i < rows; ++i) padded[i] = values == nullptr ? 1 : values[i];
  return queue.store(padded);
}

template <class T>
const T* copy_design(const Model& model, const PredictorColumns& own, Queue& queue, int threads) {
  // The host transposes 32 MiB of doubles at a time, so it never holds a second copy of the matrix.
  // A thread takes few enough rows that they stay in the cache.
  constexpr Index kBatchValues = Index{1} << 22, kChunkRows = 128;
  const Index columns = own.columns, batch_rows = kBatchValues / (columns + 1) + 1;
  T* matrix = queue.allocate<T>(round_up(model.rows, kTile) * columns + kTile);
  std::vector<T> batch;
  for (Index first = 0; first < model.rows; first += batch_rows) {
    const Index count = std::min(batch_rows, model.rows - first);
    batch.resize(count * columns);
    parallel_for(divide_up(count, kChunkRows), threads, [&](Index chunk) {
      for (int j = 0; j < columns; ++j) {
        const double* values = model.column(own.first + j) + first;
        for (Index i = chunk * kChunkRows; i < std::min(count, (chunk + 1) * kChunkRows); ++i) {
          batch[i * columns + j] = static_cast<T>(values[i] - model.centre[own.first + j]);
        }
      }
    });
    queue.send(matrix + first * columns, batch);
  }
  return matrix;
}

// A pass reads each slice of the design twice. On a GPU the slices of all running blocks must stay
// in the cache in between.
int slice_length(const Model& model, const Settings& settings) {
  // This is roughly one running block's share of a large GPU's L2 cache.
  constexpr int kCachedBytes = 56 << 10;
  const int most = slice_capacity(model.family.predictors) - kTile;
  if (settings.device != Device::kGpu || most < kBlockItems) return most;
  const int columns = model.family.categorical ? model.predictors[0].columns : model.columns;
  const int row_bytes = (columns + 1) * (settings.precision == Precision::kSingle ? 4 : 8);
  return std::clamp(kCachedBytes / row_bytes / kBlockItems * kBlockItems, kBlockItems, most);
}

// Predictors that have the same matrix share its copy.
std::vector<Predictor> copy_predictors(const Model& model, Queue& queue, const Settings& settings) {
  std::vector<Predictor> copies;
  for (const PredictorColumns& own : model.predictors) {
    RowMatrix design{nullptr, nullptr, own.columns};
    if (!copies.empty() && own.x == model.predictors[0].x &&
        own.columns == copies[0].design.columns) {
      design = copies[0].design;
    } else if (settings.precision == Precision::kSingle) {
      design.floats = copy_design<float>(model, own, queue, settings.threads);
    } else {
      design.doubles = copy_design<double>(model, own, queue, settings.threads);
    }
    const double* offset =
        own.offset == nullptr ? nullptr : copy_rows(queue, own.offset, model.rows, 0);
    copies.push_back({design, own.first, offset, nullptr, 0});
  }
  return copies;
}

void place_levels(GroupingData& grouping, bool is_split, const Ranks& ranks) {
  grouping.is_split = is_split;
  grouping.all_levels = grouping.levels.items;
  if (!is_split) return;
  const std::vector<double> counts = ranks.concatenate({static_cast<double>(grouping.all_levels)});
  grouping.all_levels = static_cast<int>(std::accumulate(counts.begin(), counts.end(), 0.0));
  grouping.first_level =
      static_cast<int>(std::accumulate(counts.begin(), counts.begin() + ranks.rank, 0.0));
}

}  // namespace

// Padded rows have no weight, and a response that every plain family allows.
DeviceData::DeviceData(const Model& model, Queue& queue, const Settings& settings)
    : rows{}, predictors(copy_predictors(model, queue, settings)) {
  const Slices slices{static_cast<int>(round_up(model.rows, kTile)), slice_length(model, settings)};
  std::vector<int> starts{0};
  for (int slice = 0; slice < slices.count(); ++slice) starts.push_back(slices.end(slice));
  rows.slices = slices.count();
  rows.positions = slices.items;
  rows.starts = queue.store(starts);
  rows.response = copy_rows(queue, model.y, model.rows, 1);
  rows.weights = copy_rows(queue, model.weights, model.rows, 0);
  if (model.extra != nullptr) rows.extra = copy_rows(queue, model.extra, model.rows, 1);
  const auto add_grouping = [&](int levels, const int* level, int width, const double* columns) {
    GroupingData& indexed =
        groupings.emplace_back(levels, level, width, columns, model.rows, slices.length, queue);
    indexed.order.response = queue.store(indexed.sorted(model.y, 1));
    if (model.extra != nullptr) indexed.order.extra = queue.store(indexed.sorted(model.extra, 1));
    indexed.order.weights = queue.store(indexed.sorted(model.weights, 0));
    for (Index c = 0; c < width; ++c) {
      const double* z = columns + c * model.rows;
      const bool ones = all_ones(z, model.rows);
      indexed.z.push_back(ones ? nullptr : copy_rows(queue, z, model.rows, 0));
    }
  };
  for (const Grouping& grouping : model.groupings) {
    add_grouping(grouping.levels, grouping.level, grouping.width, grouping.z);
    place_levels(groupings.back(), grouping.is_split, settings.ranks);
    covariance_priors.push_back(grouping.prior);
  }
  if (const auto& factor = model.factor) {
    add_grouping(factor->levels, factor->level, factor->width(), factor->z);
  }
  priors = host_priors = {model.family,
                          static_cast<int>(model.groupings.size()),
                          static_cast<int>(model.distinct_responses.size()),
                          model.marginal_t,
                          model.horseshoe,
                          model.aux_priors.data(),
                          model.coefficient_priors.data(),
                          covariance_priors.data(),
                          model.distinct_responses.data(),
                          model.response_weights.data()};
  priors.aux = queue.store(model.aux_priors);
  priors.coefficients = queue.store(model.coefficient_priors);
  priors.covariances = queue.store(covariance_priors);
  priors.distinct_responses = queue.store(model.distinct_responses);
  priors.response_weights = queue.store(model.response_weights);
}

}  // namespace gpubayes::regression
