// An elementwise call of a d, p, q or r function.
#pragma once

#include <array>

#include "array/distributions/kernel.h"
#include "device/staging.h"

namespace gpubayes {

// One argument, which is recycled to the length of the result. One of the two pointers is set.
struct Column {
  const double* reals = nullptr;
  const int* integers = nullptr;
  Index length = 0;
};

double element(const Column& column, Index position);
// Copies a range of a column, recycling and converting it.
template <class Scalar>
void gather(const Column& column, Range range, Scalar* to);

struct MapCall {
  int family = 0;  // This is the position in Families.
  Operation operation = Operation::kDensity;
  Tail tail;
  U64 key = 0;
  int arity = 0;  // The point comes first, unless the call draws, and then the parameters.
  std::array<Column, kMaxArguments> columns;
  double* result = nullptr;
  int* integer_result = nullptr;  // Draws of counts set this instead.
  Index length = 0;

  int varying_columns() const;
  // Tells whether the family's Traits have the flag.
  bool has_flag(int flag) const;
  // Returns one CPU thread's estimated time for an element.
  double element_seconds() const;
};

// What the glue must act on. Outcomes combine with |.
using Outcome = unsigned;
constexpr Outcome kNanProduced = 1;  // Arguments that were not missing gave NaN.
constexpr Outcome kFlagged = 2;      // A kernel met a NaN, or a count that is not whole.
constexpr Outcome kOverflow = 4;     // A draw does not fit in an integer.

Device choose_device(const MapCall& call, const Settings& settings);

// Fills the call's result from its columns. The settings' device is not Device::kAuto.
Outcome run_map(const MapCall& call, const Settings& settings,
                const CheckInterrupt& check_interrupt);

// Queues the kernel of the call's family and operation on a block that is already on the device.
// The kernel sets *flagged as Map::run() describes.
template <class Scalar>
void launch_map(Queue& queue, const MapCall& call, const MapBlock<Scalar>& block, int* flagged) {
  with_operation(call.operation, [&](auto operation) {
    queue.launch(
        MapKernel<operation.value, Scalar>{block, call.family, flagged, call.element_seconds()});
  });
}

}  // namespace gpubayes
