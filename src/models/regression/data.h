// A regression's data on a device. All chains share them.
#pragma once

#include "device/queue.h"
#include "mcmc/algebra.h"
#include "models/regression/kernels/tasks.h"
#include "models/regression/model.h"

namespace gpubayes::glm {

// Short enough to fill a GPU, and long enough that there are few sums to add.
Slices slice_up(int items, int least_length);

// Where Tiles keeps an entry.
inline Index tile_index(Index item, Index column, Index columns) {
  return (item / kTile * columns + column) * kTile + item % kTile;
}

// Adds up sums that were left for each slice.
class Adder {
 public:
  Adder(Queue& queue, int most_vectors, Slices slices);

  Quads sums() const { return task_.from; }
  // The totals of the first vectors: a row for each vector, and a column for each chain.
  arma::mat totals(int vectors);

 private:
  Queue* queue_;
  Totals task_;
};

// A grouping's rows, level by level. A large level is summed in parts, whose sums follow the
// levels'.
struct GroupingData {
  Slices levels;
  int sum_items;
  const int* level;
  std::vector<const double*> z;  // null for a column of ones
  Segments segments;
  Totals parts;
};

struct Data {
  Data(const Model& model, Queue& queue, const Settings& settings);

  Slices rows;
  Tiles design;
  const double *response, *weights, *offset;
  std::vector<GroupingData> groupings;
};

}  // namespace gpubayes::glm
