// Choice probabilities under posterior draws, as R holds them.
#pragma once

#include <functional>

#include "base/settings.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::choice {

struct Call {
  const double* coefficients;   // [draws, respondents, k]
  const double* weights;        // [respondents]
  const double* design;         // [rows, k]
  const int* task_starts;       // [tasks + 1]
  const int* task_respondents;  // [tasks], or null if every task is put to all respondents
  double* result;               // [draws, rows]: weighted sums over a task's respondents
  int draws, respondents, rows, k, tasks;
  bool log_scale;

  // Returns how many utilities the call computes.
  double utilities() const {
    return static_cast<double>(draws) * rows * (task_respondents == nullptr ? respondents : 1);
  }
};

Device choose_device(const Call& call, const Settings& settings);

// `settings.device` is the CPU or the GPU. Calls `check_interrupt` between batches. The result
// depends on neither the threads nor the memory limit.
void run(const Call& call, const Settings& settings, const std::function<void()>& check_interrupt);

}  // namespace gpubayes::choice
