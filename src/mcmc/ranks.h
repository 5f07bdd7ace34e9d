// Sorting draws together with their places.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes {

struct Ranked {
  double value;
  Index place;

  bool operator<(const Ranked& other) const { return value < other.value; }
};

// The values are finite. `spare` has room for as many.
void sort_ranked(Ranked* entries, Index count, Ranked* spare);

// Writes the entries' distances from `centre`, in order.
void sort_distances(const Ranked* sorted, Index count, double centre, Ranked* result);

}  // namespace gpubayes
