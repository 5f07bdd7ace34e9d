// The arguments of the kernel for choice probabilities.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes::choice {

// One task, put to some consecutive respondents.
struct Item {
  int respondent, respondents;
  int row, rows;  // the task's alternatives in the design
  int output;     // its first row of the sums
};

// All pointers are into the executor's memory, and an item's numbers count from the batch's start.
struct Batch {
  const Item* items;
  const double* coefficients;  // [draws, respondents, k], readable for a pack beyond its end
  const double* weights;       // [respondents]
  const double* design;        // [rows, k]
  double* sums;                // [stride, rows of all items]
  double* scratch;             // the same shape
  Index stride;                // `draws`, rounded up to whole packs
  int count, draws, respondents, rows, k;
  bool logged;  // sum log probabilities
};

}  // namespace gpubayes::choice
