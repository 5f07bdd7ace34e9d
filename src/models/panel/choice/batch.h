// The arguments of the kernel for choice probabilities.
#pragma once

#include "device/kernel.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::choice {

// Returns one core's time for a utility and its exponential. The constants are rounded timings.
constexpr double utility_seconds(int k) { return 1e-9 * (2 + 0.2 * k); }

// An item is one task, put to some consecutive respondents.
struct Item {
  int respondent, respondents;
  int row, rows;  // These are the task's alternatives in the design.
  int output;     // This is its first row of the sums.
};

// All pointers are into the device's memory, and an item's numbers count from the batch's start.
struct Batch {
  static constexpr LaunchShape kShape{128};

  const Item* items;
  const double* coefficients;  // [draws, respondents, k], readable for a pack beyond its end
  const double* weights;       // [respondents]
  const double* design;        // [rows, k]
  double* sums;                // [stride, rows of all items]
  double* scratch;             // [stride, rows of all items]
  Index stride;                // This is `draws`, rounded up to whole packs
  int count, draws, respondents, rows, k;
  bool log_scale;   // If this is set, the sums are of log probabilities.
  int packs;        // The draws fill this many packs.
  Index utilities;  // The batch computes this many for each draw.

  // A piece is one pack of draws for one item.
  GPUBAYES_FN Index pieces() const { return Index{count} * packs; }
  double seconds() const { return static_cast<double>(utilities * stride) * utility_seconds(k); }
};

}  // namespace gpubayes::choice
