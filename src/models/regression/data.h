// DeviceData holds a regression's data on a queue's device. All chains share it.
#pragma once

#include "models/regression/globals/globals.h"
#include "models/regression/level_index.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

inline dense::Matrix allocate_matrix(Queue& queue, Index rows, int columns) {
  const auto count = static_cast<int>(rows);
  return {queue.allocate<double>(rows * columns), count, columns, 1, count};
}

inline void send_matrix(Queue& queue, dense::Matrix to, const arma::mat& values) {
  queue.upload(to.first, values.memptr(), values.n_elem * sizeof(double));
}

inline arma::mat download_matrix(Queue& queue, const double* from, Index rows, Index columns = 1) {
  arma::mat values(rows, columns, arma::fill::none);
  queue.download(values.memptr(), from, values.n_elem * sizeof(double));
  return values;
}

struct GroupingData : LevelIndex {
  using LevelIndex::LevelIndex;

  // These are in the user's order. A null pointer stands for a column of ones.
  std::vector<const double*> z;
  bool is_split = false;  // This is as in Grouping.
  // These count padded levels too: those of all ranks, and those of the earlier ranks.
  int all_levels = 0, first_level = 0;
};

struct DeviceData {
  DeviceData(const Model& model, Queue& queue, const Settings& settings);
  DeviceData(const DeviceData&) = delete;
  DeviceData& operator=(const DeviceData&) = delete;

  RowOrder rows;                        // This is the user's order.
  std::vector<Predictor> predictors;    // These have no effects.
  std::vector<GroupingData> groupings;  // Any coded factor comes last.
  std::vector<CovariancePrior> covariance_priors;
  Priors priors, host_priors;
};

}  // namespace gpubayes::regression
