// Resident vectors, and the operations on them.
#pragma once

#include <string>
#include <vector>

#include "array/distributions/call.h"
#include "array/vector/kernels.h"
#include "device/pool.h"

namespace gpubayes::vec {

// An array is never changed once it is filled. Its memory runs on to a multiple of kDrawGroup
// elements.
struct Array {
  Pool* pool = nullptr;
  Buffer buffer;
  Span span{};

  // The span is on the host, and may be shorter.
  void download(Span to, const Settings& settings) const;
};

// An argument is its array, or its scalar if the array has no buffer.
struct Argument {
  Array array;
  double scalar = 0;

  Index length() const { return array.buffer ? array.span.length : 1; }
  Operand operand() const { return {array.span, scalar}; }
};

struct Computed {
  Array array;
  Flags flags = 0;
};

// Returns the position in kOperations.
int operation_named(const std::string& name);

// The device and settings of one call. The arrays that the methods take must be on that device, and
// each method returns when its work is done.
class Context {
 public:
  // The settings' device is not Device::kAuto.
  Context(const Settings& settings, Collect collect);

  const Settings& settings() const { return queue_.settings(); }
  Pool& pool() const { return *pool_; }

  Array allocate(Type type, Index length) const;
  Array upload(Span from, Type type) const;
  // Returns the array itself, or a copy if it is elsewhere.
  Array adopt(const Array& array) const;
  Array cast(const Array& array, Type type) const;

  // The arguments are recycled to the length.
  Computed apply(int operation, std::vector<Argument> arguments, Type type, Index length) const;
  // The call's columns are not read.
  Computed map(const MapCall& call, std::vector<Argument> arguments, Type type,
               const CheckInterrupt& check_interrupt) const;

  // The state is the fold's result. Each slice's accumulator is left as that of all before it.
  Accumulator<double> reduce(const Array& x, Fold fold, double shift, double scale) const;
  Array scan(const Array& x, Fold fold, bool second) const;
  Array sort(const Array& x) const;
  std::vector<double> count(const Array& x, const Array& breaks, bool inclusive) const;

  Array take(const Array& x, const Array& positions) const;
  Array stride(const Array& x, Index start, Index step, Index length) const;
  // The positions count from 1, ascend and do not repeat.
  Array drop(const Array& x, std::vector<double> positions) const;
  Array select(const Array& x, Array mask) const;

 private:
  // Kernels write their small results here.
  struct PinnedResults {
    Accumulator<double> accumulators[Slices::kMaxCount];
    int found[kFlagSlots];
  };
  static_assert(sizeof(PinnedResults) <= Pool::kResultBytes);
  PinnedResults& results() const { return *static_cast<PinnedResults*>(pool_->results()); }

  // Runs a kernel, unless it has no elements, and returns the flags that it raised.
  template <class Kernel>
  Flags run(const Kernel& kernel, Index length) const {
    if (length == 0) return 0;
    int* found = results().found;
    std::fill_n(found, kFlagSlots, 0);
    queue_.launch(kernel);
    queue_.wait();
    return found[kMadeNan] * kMadeNan | found[kFraction] * kFraction;
  }
  void copy(Operand from, Span to) const;
  void recycle(Argument& argument, Index length) const;
  template <class Scalar>
  Flags map_as(const MapCall& call, const std::vector<Argument>& arguments, Span result,
               const CheckInterrupt& check_interrupt) const;

  Collect collect_;
  Pool* pool_;
  mutable Queue queue_;
};

}  // namespace gpubayes::vec
