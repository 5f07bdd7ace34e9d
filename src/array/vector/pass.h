// A pass computes a range of a vector's elements, and stores or folds them. Generated code includes
// this file too.
#pragma once

#include "array/vector/folds.h"
#include "gpubayes/dist/counts.h"

namespace gpubayes::vec {

constexpr int kBlockThreads = 256;
// A program has at most this many steps, which bounds its registers and its time to compile.
constexpr int kMaxSteps = 64;

// For each flag that a kernel raises, it sets found[flag] to 1. Many threads may do so at once.
constexpr int kFlagSlots = kMadeNa + 1;

// Slices are runs of elements that depend only on the vector's length, so that the order of a sum
// is always the same. There are enough of them to fill a GPU, and few enough to merge on the host.
struct Slices {
  static constexpr Index kMaxCount = 2048, kStep = 2048;
  Index items, length;

  GPUBAYES_FN static Slices of(Index items) {
    return {items, ((items - 1) / (kMaxCount * kStep) + 1) * kStep};
  }
  GPUBAYES_FN int count() const { return static_cast<int>((items + length - 1) / length); }
  GPUBAYES_FN Index begin(Index slice) const { return slice * length; }
  GPUBAYES_FN Index end(Index slice) const { return min(items, begin(slice) + length); }
};

struct Pass {
  Index first;  // It is a multiple of kDrawGroup.
  Slices slices;
  Span result;  // If this has no data, each slice is folded into its accumulator instead.
  Folding folding;
  Accumulator<double>* accumulators;
  int* found;

  GPUBAYES_FN bool stores() const { return result.data != nullptr; }
};

// These are the values of a step that may change without another compilation.
struct Leaf {
  const void* data;  // A load's element 0 is here.
  double scalar;
  U64 key;
  Index offset;  // Element 0 is the draw of this number, which is a multiple of kDrawGroup.
};

struct FusedArguments {
  Pass pass;
  Leaf leaves[kMaxSteps];
};

// A distribution's formulas give plain NaN. This restores NA, and tells why each NaN is there.
struct MissingRule {
  bool draws, counts, density;

  GPUBAYES_FN double apply(double value, const double* arguments, int arity, Flags& flags) const {
    if (!is_nan(value)) {
      if (counts && density && is_fraction(arguments[0])) flags |= kFraction;
      return value;
    }
    bool missing = false, na = draws && counts;
    for (int a = 0; a < arity && !draws; ++a) {
      missing = missing || is_nan(arguments[a]);
      na = na || is_na(arguments[a]);
    }
    if (!missing) flags |= draws ? kMadeNa : kMadeNan;
    return na ? not_available<double>() : not_a_number<double>();
  }
};

}  // namespace gpubayes::vec
