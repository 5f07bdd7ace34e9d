#pragma once

#include <functional>

#include "base/index.h"

namespace gpubayes {

// Calls task(0), ..., task(count - 1) on up to `threads` threads, each taking the next task when it
// is free. An exception skips the tasks not yet begun and is thrown again on the calling thread.
void parallel_for(Index count, int threads, const std::function<void(Index)>& task);

// This is the same for a short step that is taken over and over. Where other work crowds the cores,
// a team waits a time slice for its last thread at every step, so the steps then run on one for a
// while.
void parallel_step(Index count, int threads, const std::function<void(Index)>& task);

// Returns the calling thread's number in its team, from 0.
int thread_number();

}  // namespace gpubayes
