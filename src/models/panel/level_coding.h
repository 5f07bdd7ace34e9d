// Finds the factors in a design matrix, so that its rows can be stored as level codes.
#pragma once

#include <map>

#include "device/queue.h"
#include "models/panel/design.h"
#include "models/panel/kernels/arguments.h"

namespace gpubayes::panel {

// A row of a batch, which is stored column by column.
struct DesignRow {
  const double* first;
  Index stride;

  double operator[](Index j) const { return first[j * stride]; }
};

// A factor is a run of columns whose rows take few patterns, which are its levels. Finding them
// from the values serves every kind of contrast, interactions, and dummies that the user made.
struct Factor {
  int first, columns;
  std::map<std::vector<double>, int> levels;

  // This overwrites `pattern`, and returns it.
  const std::vector<double>& read(DesignRow row, std::vector<double>& pattern) const;
};

struct LevelCoding {
  // A factor with fewer than `min_columns` is left as numeric columns.
  LevelCoding(const Design& design, int rows, int k, int min_columns);

  // Returns everything but the codes and the scratch memory.
  template <class Scalar>
  LevelCodes<Scalar> store(Queue& queue) const;

  int k;
  std::vector<Factor> factors;
  std::vector<int> numerics;
};

}  // namespace gpubayes::panel
