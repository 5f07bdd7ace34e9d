// This sums interleaved values over the rows of each level.
#pragma once

#include "models/regression/data.h"

namespace gpubayes::regression {

// Sets one vector of `sums` for each column of z, from `scores`, and then one from `log_liks`
// unless that is null. The vectors need the grouping's `sum_items`.
inline void sum_by_level(Queue& queue, const GroupingData& grouping, ChainVectors sums,
                         const double* scores, const double* log_liks = nullptr) {
  LevelSumKernel levels = grouping.level_sum_kernel;
  levels.scores = scores;
  levels.log_liks = log_liks;
  levels.sums = sums;
  queue.launch(levels);
  RangeSumKernel parts = grouping.part_sum_kernel;
  parts.vectors = levels.width + (log_liks != nullptr ? 1 : 0);
  parts.from = parts.to = sums;
  if (parts.count > 0) queue.launch(parts);
}

}  // namespace gpubayes::regression
