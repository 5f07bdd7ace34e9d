// Tells when a team of threads has been slower than one thread would have been.
#pragma once

#include <algorithm>

namespace gpubayes {

// All times are in seconds.
class Crowding {
 public:
  bool alone(double now) const { return now < alone_until_; }

  // A team's step, which has just ended, `saved` that much time. A loss is negative.
  void record(double now, double saved) {
    balance_ = std::min(balance_ + saved, kMargin);
    if (balance_ == kMargin) patience_ = 1;
    if (balance_ > -kMargin) return;
    // One stall costs a short pause. Losses that recur come to a small share of the time.
    patience_ = std::min(2 * patience_, kMostPatience);
    alone_until_ = now + std::min(-balance_ * patience_, kLongestPause);
    balance_ = 0;
  }

 private:
  static constexpr double kMargin = 0.02;  // a few of the scheduler's time slices
  static constexpr double kMostPatience = 32, kLongestPause = 2;
  double balance_ = 0, patience_ = 1, alone_until_ = 0;
};

}  // namespace gpubayes
