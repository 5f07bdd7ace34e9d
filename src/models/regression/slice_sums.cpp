#include "models/regression/slice_sums.h"

namespace gpubayes::regression {

SliceSums::SliceSums(Queue& queue, int max_vectors, Slices slices) : queue_(&queue) {
  const Index items = round_up(slices.count(), kTile);
  kernel_ = {1,
             0,
             queue.store(std::vector<Range>{{0, slices.count(), 0}}),
             {queue.allocate<double>(max_vectors * items * kChains), items},
             {queue.allocate<double>(Index{max_vectors} * kChains), 1}};
}

void SliceSums::add_up(int vectors) {
  kernel_.vectors = vectors;
  queue_->launch(kernel_);
}

}  // namespace gpubayes::regression
