// The kernels that look at one element at a time.
#pragma once

#include "array/vector/kernels.h"

namespace gpubayes::vec {

// Returns how many of the sorted doubles are below x, or with `inclusive` at or below it.
GPUBAYES_FN Index count_below(Span sorted, double x, bool inclusive) {
  const auto* values = static_cast<const double*>(sorted.data);
  Index below = 0;
  for (Index left = sorted.length; left > 0; left /= 2) {
    const double middle = values[below + left / 2];
    // This multiplies, because a branch here could not be predicted.
    below += Index{inclusive ? middle <= x : middle < x} * (left - left / 2);
  }
  return below;
}

GPUBAYES_FN double value_or_na(Span source, Index i) {
  return i >= 0 && i < source.length ? source.get(i) : not_available<double>();
}

GPUBAYES_FN Flags compute_element(const Take& kernel, Index i) {
  Index from = -1;
  if (kernel.rule == Take::kPositions) {
    const double position = kernel.table.get(i);
    if (position >= 1 && position < 0x1p62) from = static_cast<Index>(position) - 1;
  } else if (kernel.rule == Take::kSkips) {
    from = i + count_below(kernel.table, static_cast<double>(i), true);
  } else if (kernel.source.length > 0) {
    from = kernel.start + i * kernel.step;
    if (from >= kernel.source.length) from %= kernel.source.length;
  }
  kernel.result.set(i, value_or_na(kernel.source, from));
  return 0;
}

GPUBAYES_FN Flags compute_element(const RestoreMissing& kernel, Index i) {
  const double value = kernel.result.get(i);
  double arguments[kMaxArguments] = {};
  for (int a = 0; a < (is_nan(value) ? kernel.arity : 1); ++a)
    arguments[a] = kernel.operands[a].get(i);
  Flags flags = 0;
  const double restored = kernel.rule.apply(value, arguments, kernel.arity, flags);
  if (is_nan(value)) kernel.result.set(i, restored);
  return flags;
}

GPUBAYES_FN Index first_kept(const Select& kernel, int slice) {
  return static_cast<Index>(kernel.before[slice].state.first + kernel.before[slice].missing);
}

// Returns the value kept for element i, whose mask is not FALSE.
GPUBAYES_FN double kept(const Select& kernel, Index i, double mask) {
  return value_or_na(kernel.source, is_nan(mask) ? -1 : i);
}

}  // namespace gpubayes::vec
