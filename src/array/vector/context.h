// The operations on stored arrays.
#pragma once

#include <algorithm>
#include <vector>

#include "array/vector/expression.h"
#include "array/vector/kernels.h"

namespace gpubayes::vec {

inline Flags found_flags(const int* found) {
  return found[kMadeNan] * kMadeNan | found[kFraction] * kFraction | found[kMadeNa] * kMadeNa;
}

// The device and settings of one call. The arrays that the methods take must be on that device, and
// each method returns when its work is done. Kernels run in order on the pool's stream, where one
// of Evaluator::start_writing() may be unfinished. Transfers have other streams, so they wait for
// it.
class Context {
 public:
  // The settings' device is not Device::kAuto.
  Context(const Settings& settings, Collect collect);

  const Settings& settings() const { return queue_.settings(); }
  Pool& pool() const { return *pool_; }
  Queue& queue() const { return queue_; }
  bool on_gpu() const { return queue_.on_gpu(); }
  // Returns the bytes that all vectors together may take.
  double room() const { return std::min(pool_->capacity(), settings().memory_limit); }

  // Kernels write their small results here. Any allocation may run R code that overwrites them.
  int* found() const { return results().found; }
  Accumulator<double>* accumulators() const { return results().accumulators; }

  // Calls launch(queue), waits, and returns the flags that its kernels raised.
  template <class Launch>
  Flags flags_of(Launch launch) const {
    std::fill_n(found(), kFlagSlots, 0);
    launch(queue_);
    queue_.wait();
    return found_flags(found());
  }

  Array allocate(Type type, Index length) const;
  Array upload(Span from, Type type) const;
  // Returns the array itself, or a copy if it is elsewhere.
  Array adopt(const Array& array) const;

  Array scan(const Array& x, Fold fold, bool second) const;
  Array sort(const Array& x) const;
  std::vector<double> count(const Array& x, const Array& breaks, bool inclusive) const;

  Array take(const Array& x, const Array& positions) const;
  Array stride(const Array& x, Index start, Index step, Index length) const;
  // The positions count from 1, ascend and do not repeat.
  Array drop(const Array& x, std::vector<double> positions) const;
  Array select(const Array& x, Array mask) const;

 private:
  struct PinnedResults {
    Accumulator<double> accumulators[Slices::kMaxCount];
    int found[kFlagSlots];
  };
  static_assert(sizeof(PinnedResults) <= Pool::kResultBytes);
  PinnedResults& results() const { return *static_cast<PinnedResults*>(pool_->results()); }

  // Runs a kernel, unless it has no elements.
  template <class Kernel>
  void run(const Kernel& kernel, Index length) const {
    if (length > 0) flags_of([&](Queue& queue) { queue.launch(kernel); });
  }
  // Leaves each slice's accumulator as that of all before it, and returns that of the whole.
  Accumulator<double> fold_slices(const Array& x, Fold fold) const;

  Collect collect_;
  Pool* pool_;
  mutable Queue queue_;
};

}  // namespace gpubayes::vec
