#pragma once

#include <functional>

#include "gpubayes/math/lanes.h"

namespace gpubayes {

// Calls task(0), ..., task(count - 1) on up to `threads` threads, each taking the next task when it
// is free. An exception skips the tasks not yet begun and is thrown again on the calling thread.
void parallel_for(Index count, int threads, const std::function<void(Index)>& task);

// The same, for a step that a sampler takes over and over. Where other work crowds the cores, a
// team waits a time slice for its last thread at every step, so the steps then run on one for a
// while.
void parallel_step(Index count, int threads, const std::function<void(Index)>& task);

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

}  // namespace gpubayes
