// A call of a multivariate function, and its passage between R's arrays and a batch's slots.
#pragma once

#include <array>

#include "array/multivariate/batch.h"
#include "device/staging.h"

namespace gpubayes::multivariate {

// A table has values for each observation. Its observations are recycled.
struct Table {
  const double* values = nullptr;
  Index observations = 0;
  Index size = 0;  // One observation has this many values.
};

struct Call {
  Model model{};
  Index shared_size = 0;
  Index length = 0;  // This counts observations.
  std::array<Table, 2> tables;
  bool by_row = false;      // If this is set, an observation is a row rather than a column.
  double* reals = nullptr;  // The result is one of these two.
  int* integers = nullptr;

  // These describe one observation.
  Index inputs() const { return tables[0].size + tables[1].size; }
  Index outputs() const;
  Index slots() const;
  double seconds() const;  // This estimates one CPU thread's time.

  // Returns the observations that the GPU takes at once, unless `memory_limit` allows fewer.
  Index gpu_batch() const;
};

Device choose_device(const Call& call, const Settings& settings);

// Fills the call's result. The settings' device is not Device::kAuto.
void run(const Call& call, const Settings& settings, const CheckInterrupt& check_interrupt);

}  // namespace gpubayes::multivariate
