// SliceSums holds the partial sums that a kernel leaves for each slice, and adds them up.
#pragma once

#include "device/queue.h"
#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

class SliceSums {
 public:
  // Each kind of launch may have its own number of slices.
  // If `is_split`, each rank has its own slices, and the totals are those of all ranks.
  SliceSums(Queue& queue, int max_vectors, const std::vector<int>& slice_counts, bool is_split);

  ChainVectors sums() const { return kernel_.from; }
  // Adds up the first `vectors`, and leaves their interleaved totals on the device.
  void add_up(int vectors, int kind = 0) const;
  const double* totals() const { return kernel_.to.first; }

 private:
  Queue* queue_;
  bool is_split_;
  RangeSumKernel kernel_;
};

}  // namespace gpubayes::regression
