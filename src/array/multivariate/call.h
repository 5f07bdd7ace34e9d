// A call of a multivariate function, and its passage between R's arrays and a batch's slots.
#pragma once

#include <array>

#include "array/multivariate/batch.h"
#include "device/staging.h"

namespace gpubayes::multivariate {

// Values for each observation. Observations are recycled.
struct Table {
  const double* values = nullptr;
  Index observations = 0;
  Index size = 0;  // of one observation
};

struct Call {
  Model model{};
  Index shared_size = 0;
  Index length = 0;  // observations
  std::array<Table, 2> tables;
  bool by_row = false;  // whether an observation is a row of the tables and the result, or a column
  double* reals = nullptr;  // the result is one of these two
  int* integers = nullptr;

  // For one observation.
  Index inputs() const { return tables[0].size + tables[1].size; }
  Index outputs() const;
  Index slots() const;
  double seconds() const;  // estimated, on one CPU thread

  // The observations that the GPU takes at once, unless `memory_limit` allows fewer.
  Index gpu_batch() const;
};

Device choose_device(const Call& call, const Settings& settings);

// Fills the call's result. The settings' device is not Device::kAuto.
void run(const Call& call, const Settings& settings, const CheckInterrupt& check_interrupt);

}  // namespace gpubayes::multivariate
