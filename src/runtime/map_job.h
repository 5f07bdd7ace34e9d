// An elementwise call of a distribution function, and its passage between R's vectors and the
// blocks that kernels work on.
#pragma once

#include <array>

#include "kernels/map/block.h"

namespace gpubayes {

// One argument, recycled to the length of the result. One of the two pointers is set.
struct Column {
  const double* reals = nullptr;
  const int* integers = nullptr;
  Index length = 0;
};

struct MapJob {
  int family = 0;  // position in Families
  Operation operation = Operation::kDensity;
  Tail tail;
  U64 key = 0;
  int arity = 0;  // the point, unless the job draws, and then the parameters
  std::array<Column, kMaxArguments> columns;
  double* result = nullptr;
  int* integer_result = nullptr;  // set instead for draws of counts
  Index length = 0;

  int varying_columns() const;
  // Of the family's Traits.
  bool has_flag(int flag) const;
};

// The elements [begin, begin + count) of a result. `begin` is a multiple of kDrawGroup.
struct Range {
  Index begin, count;
};

// What the glue must act on. Outcomes of parts combine with |.
using Outcome = unsigned;
constexpr Outcome kNanProduced = 1;  // from arguments that were not missing
constexpr Outcome kFlagged = 2;      // a kernel met a NaN, or a count that is not whole
constexpr Outcome kOverflow = 4;     // a draw does not fit in an integer

double element(const Column& column, Index position);

// A block for the range, holding the scalar arguments. The caller points it at the others.
template <class Scalar>
MapBlock<Scalar> describe_block(const MapJob& job, Range range);

// Copies a range of a column, recycling and converting it.
template <class Scalar>
void gather(const Column& column, Range range, Scalar* to);

// Stores a kernel's values in the result, unless they are already there. Kernels write plain NaN
// for any missing argument, so this restores NA.
template <class Scalar>
Outcome deliver(const MapJob& job, Range range, const Scalar* values, bool flagged);

}  // namespace gpubayes
