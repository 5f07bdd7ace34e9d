// A call of a multivariate function, and its passage between R's arrays and a batch's slots.
#pragma once

#include <array>
#include <functional>

#include "kernels/multivariate/batch.h"
#include "runtime/map_job.h"
#include "runtime/settings.h"

namespace gpubayes::multivariate {

// Values for each observation. Observations are recycled.
struct Table {
  const double* values = nullptr;
  Index observations = 0;
  Index size = 0;  // of one observation
};

struct Job {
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

// Slot s of the range's observation i is slots[s * stride + i].
void load_inputs(const Job& job, Range range, double* slots, Index stride);
void store_outputs(const Job& job, Range range, const double* slots, Index stride);

// Called on the caller's thread between the parts of a job. It may throw.
using Pause = std::function<void()>;

void run_on_cpu(const Job& job, const Settings& settings, const Pause& pause);
// Call only when gpu_obstacle() is empty.
void run_on_gpu(const Job& job, const Settings& settings, const Pause& pause);

}  // namespace gpubayes::multivariate
