// The argument of a generated kernel. Generated code includes this file too.
#pragma once

#include "expr/ode/job.h"

namespace gpubayes::ode {

// Small blocks spread a few units over the GPU, and a slow unit holds few others' places.
constexpr int kBlockThreads = 64;

// The system's first constants are arguments, so that other values need no other kernel.
struct Launch {
  static constexpr int kConstants = 256;

  Job job;
  double constants[kConstants];
};

}  // namespace gpubayes::ode
