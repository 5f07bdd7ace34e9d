// Where a call runs.
#pragma once

#include "runtime/choice_job.h"
#include "runtime/executor.h"
#include "runtime/multivariate_job.h"

namespace gpubayes {

// Each returns Device::kCpu or Device::kGpu, and throws if the GPU was demanded and cannot be used.
Device place_map(const MapJob& job, const Settings& settings);
Device place_multivariate(const multivariate::Job& job, const Settings& settings);
Device place_choice(const choice::Job& job, const Settings& settings);
// `sweep_seconds` is one CPU thread's estimated time for a sweep over all `units` of all chains.
Device place_sampler(double sweep_seconds, double units, double sweeps, const Settings& settings,
                     double compile_seconds = 0);
// Resident vectors go to the GPU whenever there is one.
Device place_resident(const Settings& settings);

Executor& executor_for(Device device);

// One CPU thread's estimated time for an element of the job.
double element_seconds(const MapJob& job);
// How many of its elements take a fraction of a second, so that Ctrl-C is heard between parts.
Index map_part(const MapJob& job, const Settings& settings);

}  // namespace gpubayes
