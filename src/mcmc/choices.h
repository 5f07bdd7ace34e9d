// Choice data as R hands them over, and their rearrangement into tiles.
#pragma once

#include <vector>

#include "gpubayes/math/lanes.h"

namespace gpubayes::hmnl {

// All positions count from 0.
struct Choices {
  const double* design;  // `rows` by k, column by column
  Index rows;
  int k, respondents;
  const int* order;              // the rows by respondent and task, a task's chosen row first
  const int* task_starts;        // [task + 1]: positions in `order`
  const int* respondent_starts;  // [respondent + 1]: tasks

  int tasks() const { return respondent_starts[respondents]; }
  int rivals(int task) const { return task_starts[task + 1] - task_starts[task] - 1; }
  double contrast(int task, int rival, int j) const {
    const double* column = design + j * rows;
    return column[order[task_starts[task] + 1 + rival]] - column[order[task_starts[task]]];
  }
};

// The k by k sum of each contrast times its transpose. It is singular if the data cannot tell some
// coefficients apart.
std::vector<double> contrast_gram(const Choices& choices);

// Where each respondent, task and row goes. The arrays are those of Pass.
class Tiling {
 public:
  Tiling(const Choices& choices, int lanes);

  int tiles() const { return static_cast<int>(tile_tasks.size()) - 1; }
  Index first_row(int tile) const { return task_rows[tile_tasks[tile]]; }

  // Fills in a tile's zeroed part of Pass::rivals and Pass::contrasts.
  template <class Scalar>
  void write(const Choices& choices, int tile, Scalar* rivals, Scalar* contrasts) const;

  std::vector<int> respondents;  // by tile and lane
  std::vector<Index> tile_tasks, task_rows;

 private:
  int lanes_;
  std::vector<int> tasks_;  // each respondent's tasks, largest first
};

}  // namespace gpubayes::hmnl
