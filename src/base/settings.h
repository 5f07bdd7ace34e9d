#pragma once

#include <limits>

#include "base/ranks.h"

namespace gpubayes {

enum class Device { kAuto, kGpu, kCpu };
enum class Precision { kDouble, kSingle };

struct Settings {
  Device device = Device::kAuto;
  Precision precision = Precision::kDouble;
  int threads = 1;
  int gpu = 0;  // This is CUDA's number for it, which counts from 0.
  double memory_limit = std::numeric_limits<double>::infinity();
  Ranks ranks{};  // These share a sampler's data.
};

}  // namespace gpubayes
