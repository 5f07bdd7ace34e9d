// DeviceData holds a regression's data on a queue's device. All chains share it.
#pragma once

#include "device/queue.h"
#include "models/regression/globals/globals.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

// Returns the position of an entry in a TiledMatrix.
inline Index tile_index(Index item, Index column, Index columns) {
  return (item / kTile * columns + column) * kTile + item % kTile;
}

inline dense::Matrix allocate_matrix(Queue& queue, Index rows, int columns) {
  const auto count = static_cast<int>(rows);
  return {queue.allocate<double>(rows * columns), count, columns, 1, count};
}

inline void send_matrix(Queue& queue, dense::Matrix to, const arma::mat& values) {
  queue.upload(to.first, values.memptr(), values.n_elem * sizeof(double));
}

// This indexes a grouping factor's rows by level. A large level is summed in parts, whose sums are
// stored after those of the levels.
struct GroupingData {
  Slices levels;
  int sum_items;
  const int* level;
  std::vector<const double*> z;  // A null pointer stands for a column of ones.
  LevelSumKernel level_sum_kernel;
  RangeSumKernel part_sum_kernel;
};

// `level` runs from 1, and `z` is a matrix of `rows` by `width`.
GroupingData index_levels(int levels, const int* level, int width, const double* z, int rows,
                          Queue& queue);

struct DeviceData {
  DeviceData(const Model& model, Queue& queue, const Settings& settings);
  DeviceData(const DeviceData&) = delete;
  DeviceData& operator=(const DeviceData&) = delete;

  Slices rows;
  TiledMatrix design;
  const double *response, *weights, *offset;
  std::vector<GroupingData> groupings;
  std::vector<CovariancePrior> covariance_priors;
  Priors priors, host_priors;
};

}  // namespace gpubayes::regression
