#include "models/regression/slice_sums.h"

namespace gpubayes::regression {

SliceSums::SliceSums(Queue& queue, int max_vectors, const std::vector<int>& slice_counts,
                     bool is_split)
    : queue_(&queue), is_split_(is_split) {
  const Index items = round_up(*std::max_element(slice_counts.begin(), slice_counts.end()), kTile);
  std::vector<Range> ranges;
  ranges.reserve(slice_counts.size());
  for (const int count : slice_counts) ranges.push_back({0, count, 0});
  kernel_ = {1,
             0,
             queue.store(ranges),
             {queue.allocate<double>(max_vectors * items * kChains), items},
             {queue.allocate<double>(Index{max_vectors} * kChains), 1}};
}

void SliceSums::add_up(int vectors, int kind) const {
  queue_->launch(RangeSumKernel{1, vectors, kernel_.ranges + kind, kernel_.from, kernel_.to});
  if (is_split_) queue_->sum_over_ranks(kernel_.to.first, Index{vectors} * kChains);
}

}  // namespace gpubayes::regression
