// The arguments of the kernel for choice probabilities.
#pragma once

#include "device/kernel.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::choice {

// One task, put to some consecutive respondents.
struct Item {
  int respondent, respondents;
  int row, rows;  // the task's alternatives in the design
  int output;     // its first row of the sums
};

// All pointers are into the device's memory, and an item's numbers count from the batch's start.
struct Batch {
  static constexpr LaunchShape kShape{128};

  const Item* items;
  const double* coefficients;  // [draws, respondents, k], readable for a pack beyond its end
  const double* weights;       // [respondents]
  const double* design;        // [rows, k]
  double* sums;                // [stride, rows of all items]
  double* scratch;             // the same shape
  Index stride;                // `draws`, rounded up to whole packs
  int count, draws, respondents, rows, k;
  bool logged;  // sum log probabilities
  int packs;    // The draws fill this many packs.

  // A piece is one pack of draws for one item.
  GPUBAYES_FN Index pieces() const { return Index{count} * packs; }
  double seconds() const { return 1e-3; }
};

}  // namespace gpubayes::choice
