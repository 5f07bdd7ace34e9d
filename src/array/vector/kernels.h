// The kernels of resident vectors.
#pragma once

#include "array/distributions/kernel.h"
#include "array/vector/pass.h"
#include "device/kernel.h"

namespace gpubayes::vec {

constexpr int kMaxOperands = 3;
constexpr double kElementSeconds = 1e-9;  // One CPU thread takes this long in the cheapest kernels.

// The piece of an elementwise kernel is kDrawGroup elements, which is whole packs.
constexpr LaunchShape elementwise_shape(bool vectorised) {
  return streaming_shape(kDrawGroup, vectorised);
}
GPUBAYES_FN Index count_pieces(Span over) { return (over.length + kDrawGroup - 1) / kDrawGroup; }
GPUBAYES_FN Range elements_of(Span over, Index begin, Index end) {
  return {begin * kDrawGroup, min(over.length, end * kDrawGroup) - begin * kDrawGroup};
}
GPUBAYES_FN double cheap_seconds(Span over) {
  return kElementSeconds * static_cast<double>(over.length);
}

#if !defined(__CUDACC__)
GPUBAYES_FN void raise_flags(int* found, Flags flags) {
  for (Flags flag = kMadeNan; flag < kFlagSlots; flag *= 2) {
    if ((flags & flag) != 0) __atomic_store_n(found + flag, 1, __ATOMIC_RELAXED);
  }
}
#endif

// Applies one of the operations of expr/elementwise.h to each element. Only the GPU has it.
struct Apply {
  int operation;
  Operand operands[kMaxOperands];
  Span result;
  int* found;
};

// Copies a span on the host to another of the same length and any type. Only the CPU has it.
struct Convert {
  static constexpr LaunchShape kShape = elementwise_shape(true);

  Span source, result;

  Index pieces() const { return count_pieces(result); }
  double seconds() const { return cheap_seconds(result); }
};

// Copies chosen elements. Those outside the source are NA.
struct Take {
  static constexpr LaunchShape kShape = elementwise_shape(false);
  enum Rule {
    kPositions,  // `table` has the positions, from 1.
    kStride,     // Element i comes from (start + i step) modulo the source's length.
    kSkips,      // For each element to leave out, `table` has how many before it are kept.
  };

  Rule rule;
  Span source, table, result;
  Index start, step;
  int* found = nullptr;  // It raises no flag.

  Index pieces() const { return count_pieces(result); }
  double seconds() const { return cheap_seconds(result); }
};

// Applies the rule to a distribution's results. Only the GPU has it.
struct RestoreMissing {
  MissingRule rule;
  int arity;
  Operand operands[kMaxArguments];
  Span result;
  int* found;
};

// The piece of these kernels is a slice, which a GPU block or a CPU thread takes alone.
constexpr LaunchShape sliced_shape(bool vectorised) {
  return streaming_shape(kFreshPageItems, vectorised);
}

// Writes each slice's accumulator. Only the GPU has it.
struct Reduce {
  Folding folding;
  Span source;
  Slices slices;
  Accumulator<double>* accumulators;
};

// Writes running folds. `before` has the accumulator of all that precedes each slice.
struct Scan {
  static constexpr LaunchShape kShape = sliced_shape(false);

  Fold fold;
  bool second;  // This tells which half of the fold's result to write.
  Span source, result;
  const Accumulator<double>* before;

  Index pieces() const { return Slices::of(source.length).count(); }
  double seconds() const { return cheap_seconds(source); }
};

// Keeps the elements whose mask is not FALSE. `before` comes from the mask's sum.
struct Select {
  static constexpr LaunchShape kShape = sliced_shape(false);

  Span source, mask, result;
  const Accumulator<double>* before;

  Index pieces() const { return Slices::of(mask.length).count(); }
  double seconds() const { return cheap_seconds(mask); }
};

// Adds to counts[j] the values that have j breaks below them, or with `inclusive` at or below.
struct Count {
  static constexpr LaunchShape kShape = elementwise_shape(false);

  Span source, breaks;
  bool inclusive;
  double* counts;

  Index pieces() const { return count_pieces(source); }
  double seconds() const { return cheap_seconds(source); }
};

// Sorts reals that are not NaN into ascending order. With no scratch it only writes, on the host,
// the bytes of scratch that it needs. It is one piece, which makes several passes.
struct Sort {
  static constexpr LaunchShape kShape = sliced_shape(false);

  Span source, result, scratch;
  Index* scratch_bytes;
  int threads;

  Index pieces() const { return 1; }
  double seconds() const { return 0; }
};

}  // namespace gpubayes::vec
