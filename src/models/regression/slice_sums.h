// SliceSums holds the partial sums that a kernel leaves for each slice, and adds them up.
#pragma once

#include "device/queue.h"
#include "mcmc/algebra.h"
#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

class SliceSums {
 public:
  SliceSums(Queue& queue, int max_vectors, Slices slices);

  ChainVectors sums() const { return kernel_.from; }
  // Returns the totals of the first `vectors`, with a row for each vector and a column for each
  // chain.
  arma::mat totals(int vectors);

 private:
  Queue* queue_;
  RangeSumKernel kernel_;
};

}  // namespace gpubayes::regression
