// The diagnostics rank draws by sorting them together with their positions.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes {

struct Ranked {
  double value;
  Index position;

  GPUBAYES_FN bool operator<(const Ranked& other) const { return value < other.value; }
};

// The values must be finite, and `spare` must have room for as many.
void sort_ranked(Ranked* entries, Index count, Ranked* spare);

// This writes the entries' distances from `centre`, in order.
void sort_distances(const Ranked* sorted, Index count, double centre, Ranked* result);

}  // namespace gpubayes
