// What resident vectors ask of an executor.
#pragma once

#include "kernels/map/block.h"
#include "kernels/vector/values.h"

namespace gpubayes::vec {

constexpr int kMostOperands = 3;

// One of the Operations in operations.h, for each element.
struct Apply {
  int operation;
  Operand operands[kMostOperands];
  Span result;
};

// Copies chosen elements. Those outside the source are NA.
struct Take {
  enum Rule {
    kPositions,  // `table` has them, from 1
    kStride,     // (start + i step) modulo the source's length
    kSkips,      // all but some; `table` has, for each of those, how many before it are kept
  };

  Rule rule;
  Span source, table, result;
  Index start, step;
};

// A distribution's kernel writes plain NaN. This restores NA, and tells why each NaN is there.
struct Settle {
  int arity;
  Operand operands[kMaxArguments];
  Span result;
  bool of_counts;  // the first operand should be whole
  double failure;  // replaces a NaN that no operand explains
};

// Runs of elements that depend only on their number, so that a sum's order is always the same.
struct Slices {
  static constexpr Index kMost = 2048, kStep = 2048;
  Index items;

  GPUBAYES_FN Index length() const { return (items / (kMost * kStep) + 1) * kStep; }
  GPUBAYES_FN int count() const { return static_cast<int>((items + length() - 1) / length()); }
  GPUBAYES_FN Index begin(int slice) const { return slice * length(); }
  GPUBAYES_FN Index end(int slice) const { return min(items, begin(slice) + length()); }
};

// The state of a fold over the values that are there, and the counts of the rest. See
// folds.h.
template <class Real>
struct Tally {
  Pair<Real> state;
  Real missing, na;
};

enum class Fold { kSum, kSquares, kExp, kProduct, kRange };

// Leaves each slice's tally. Sums are of terms in (x - shift) scale.
struct Reduce {
  Fold fold;
  Span source;
  double shift, scale;
  Tally<double>* tallies;
};

// Running folds. `before` has the tally of all that precedes each slice.
struct Scan {
  Fold fold;
  bool second;  // which half of the fold's result to write
  Span source, result;
  const Tally<double>* before;
};

// Keeps the elements whose mask is not FALSE. `before` is from the mask's sum.
struct Select {
  Span source, mask, result;
  const Tally<double>* before;
};

// Adds to counts[j] the values that have j breaks below them, or with `inclusive` at or below.
struct Count {
  Span source, breaks;
  bool inclusive;
  double* counts;
};

}  // namespace gpubayes::vec
