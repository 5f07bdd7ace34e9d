// The tasks that look at one element at a time.
#pragma once

#include "gpubayes/dist/counts.h"
#include "kernels/vector/tasks.h"

namespace gpubayes::vec {

// How many of the sorted doubles are below x, or with `inclusive` at or below it.
GPUBAYES_FN Index count_below(Span sorted, double x, bool inclusive) {
  const auto* values = static_cast<const double*>(sorted.data);
  Index below = 0;
  for (Index left = sorted.length; left > 0; left /= 2) {
    const double middle = values[below + left / 2];
    // A product, because a branch here could not be predicted.
    below += Index{inclusive ? middle <= x : middle < x} * (left - left / 2);
  }
  return below;
}

GPUBAYES_FN double value_or_na(Span source, Index i) {
  return i >= 0 && i < source.length ? source.get(i) : not_available<double>();
}

GPUBAYES_FN Flags perform(const Take& task, Index i) {
  Index from = -1;
  if (task.rule == Take::kPositions) {
    const double position = task.table.get(i);
    if (position >= 1 && position < 0x1p62) from = static_cast<Index>(position) - 1;
  } else if (task.rule == Take::kSkips) {
    from = i + count_below(task.table, static_cast<double>(i), true);
  } else if (task.source.length > 0) {
    from = task.start + i * task.step;
    if (from >= task.source.length) from %= task.source.length;
  }
  task.result.set(i, value_or_na(task.source, from));
  return 0;
}

GPUBAYES_FN Flags perform(const Settle& task, Index i) {
  if (!is_nan(task.result.get(i))) {
    return task.of_counts && is_fraction(task.operands[0].get(i)) ? kFraction : 0;
  }
  bool missing = false, na = false;
  for (int a = 0; a < task.arity; ++a) {
    const double argument = task.operands[a].get(i);
    missing = missing || is_nan(argument);
    na = na || is_na(argument);
  }
  task.result.set(i, na        ? not_available<double>()
                     : missing ? not_a_number<double>()
                               : task.failure);
  return missing ? 0 : kMadeNan;
}

GPUBAYES_FN Index first_kept(const Select& task, int slice) {
  return static_cast<Index>(task.before[slice].state.first + task.before[slice].missing);
}

// The value kept for element i, whose mask is not FALSE.
GPUBAYES_FN double kept(const Select& task, Index i, double mask) {
  return value_or_na(task.source, is_nan(mask) ? -1 : i);
}

}  // namespace gpubayes::vec
