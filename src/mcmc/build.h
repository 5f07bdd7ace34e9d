// The choice of a sampler's device, and the fallback to the CPU.
#pragma once

#include <functional>

#include "base/settings.h"
#include "mcmc/chains.h"

namespace gpubayes {

// A placement is the device that should be quickest, and the sampler's approximate bytes.
struct Placement {
  Device device;
  double on_host, on_device;
  std::string advice;  // It tells the user how to need less memory.
};

// `sweep_seconds` is one CPU thread's estimated time for a sweep, in which `parallelism` GPU
// threads could work at once. `handicap` is any further time of the whole run on the GPU, such as
// to compile, less any further time on the CPU.
Device choose_sampler_device(double sweep_seconds, double parallelism, double sweeps,
                             const Settings& settings, double handicap = 0);

using MakeSampler = std::function<std::unique_ptr<Sampler>(const Settings&)>;

// This sets the settings' device. If that was Device::kAuto, the CPU takes over from a GPU that is
// full, or for which the model cannot be compiled.
std::unique_ptr<Sampler> build_sampler(const Placement& placement, Settings& settings,
                                       const MakeSampler& make);

// A sampler makes many small allocations, so the system would kill the process before one failed.
void require_host_memory(double bytes, const std::string& advice);

}  // namespace gpubayes
