// Translations finds the translation moves that a design allows, and holds their data on the
// device. All chains share it.
#pragma once

#include "models/regression/data.h"
#include "models/regression/globals/arguments.h"

namespace gpubayes::regression {

struct Nesting {
  NestedColumn column;
  LevelIndex children;  // Its rows are the child's levels, and its levels their main parents.
  RowMatrix multipliers;
  std::vector<int> crossing_rows, main_parents;  // The second has one for each of the first.
};

struct Translations {
  Translations(const Model& model, Queue& queue, int threads);

  std::vector<AliasedColumns> aliased;
  std::vector<Nesting> nestings;
};

}  // namespace gpubayes::regression
