// Makes a sampler on a device where it fits.
#pragma once

#include <functional>

#include "base/settings.h"
#include "mcmc/chains.h"

namespace gpubayes {

// The device that would be quickest, and rough counts of bytes.
struct Placement {
  Device device;
  double on_host, on_device;
  std::string advice;  // how to need less
};

// `sweep_seconds` is one CPU thread's estimated time for a sweep, in which `parallelism` GPU
// threads could work at once.
Device place_sampler(double sweep_seconds, double parallelism, double sweeps,
                     const Settings& settings, double compile_seconds = 0);

using MakeSampler = std::function<std::unique_ptr<Sampler>(const Settings&)>;

// Sets the settings' device. If that was Device::kAuto, the CPU takes over from a GPU that is
// full, or for which the model cannot be compiled.
std::unique_ptr<Sampler> build_sampler(const Placement& placement, Settings& settings,
                                       const MakeSampler& make);

// The memory comes in many pieces, so the system would end the process rather than refuse one.
void require_host_memory(double bytes, const std::string& advice);

}  // namespace gpubayes
