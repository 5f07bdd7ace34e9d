// Sharing a run of elements among threads.
#pragma once

#include <algorithm>
#include <atomic>

#include "kernels/map/block.h"
#include "runtime/parallel.h"

namespace gpubayes {

constexpr double kTeamSeconds = 50e-6;  // less work than this is not worth waking the threads for

// Calls run(begin, end) on parts that begin at multiples of kDrawGroup, and combines the results
// with |. `seconds` is one element's time.
template <class Run>
unsigned share_elements(Index count, double seconds, int threads, Run run) {
  constexpr double kTaskSeconds = 10e-6;  // less work than this is not worth handing to a thread
  constexpr Index kHugePageElements = Index{1} << 18;
  if (static_cast<double>(count) * seconds < kTeamSeconds) threads = 1;
  // Long tasks keep threads off each other's fresh pages; several a thread even out the load.
  const auto least = static_cast<Index>(kTaskSeconds / seconds) + 1;
  const Index share = std::min(count / (Index{4} * threads), 4 * kHugePageElements);
  const Index task = round_up(std::max(least, share), kDrawGroup);
  std::atomic<unsigned> found{0};
  parallel_for(divide_up(count, task), threads,
               [&](Index t) { found |= run(t * task, std::min(count, (t + 1) * task)); });
  return found;
}

}  // namespace gpubayes
