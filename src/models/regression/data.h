// DeviceData holds a regression's data on a queue's device. All chains share it.
#pragma once

#include "device/queue.h"
#include "models/regression/kernels/arguments.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

// Returns the position of an entry in a TiledMatrix.
inline Index tile_index(Index item, Index column, Index columns) {
  return (item / kTile * columns + column) * kTile + item % kTile;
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

struct DeviceData {
  DeviceData(const Model& model, Queue& queue, const Settings& settings);

  Slices rows;
  TiledMatrix design;
  const double *response, *weights, *offset;
  std::vector<GroupingData> groupings;
};

}  // namespace gpubayes::regression
