// Choice probabilities under posterior draws, as R holds them.
#pragma once

#include <functional>

#include "base/settings.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::choice {

struct Call {
  const double* coefficients;  // [draws, respondents, k]
  const double* weights;       // [respondents]
  const double* design;        // [rows, k]
  const int* task_starts;      // [tasks + 1]
  const int* answerers;        // each task's respondent; if null, every task is put to them all
  double* result;              // [draws, rows]: weighted sums over a task's respondents
  int draws, respondents, rows, k, tasks;
  bool logged;

  // How many utilities the call computes.
  double utilities() const {
    return static_cast<double>(draws) * rows * (answerers == nullptr ? respondents : 1);
  }
};

Device choose_device(const Call& call, const Settings& settings);

// `settings.device` is the CPU or the GPU. Calls `pause` between batches. The result depends on
// neither the threads nor the memory limit.
void run(const Call& call, const Settings& settings, const std::function<void()>& pause);

}  // namespace gpubayes::choice
