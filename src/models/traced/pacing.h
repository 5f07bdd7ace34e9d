// The host should seldom wait for a GPU, but must not queue so much that Ctrl-C is slow.
#pragma once

#include <algorithm>

#include "mcmc/chains.h"

namespace gpubayes::traced {

// This finds how many like items of work to queue between waits. No result depends on it.
class Pacing {
 public:
  // A batch should take about `seconds`, and has at most `most` items.
  Pacing(double seconds, Index most) : seconds_(seconds), most_(most) {}

  Index batch() const { return batch_; }

  // Call this after each wait.
  void waited() {
    const Clock::time_point now = Clock::now();
    const bool quick = std::chrono::duration<double>(now - last_).count() < seconds_;
    batch_ = std::max<Index>(std::min(quick ? 2 * batch_ : batch_ / 2, most_), 1);
    last_ = now;
  }

 private:
  double seconds_;
  Index most_, batch_ = 1;
  Clock::time_point last_ = Clock::now();
};

}  // namespace gpubayes::traced
