// Tells when a team of threads has been slower than one thread would have been.
#pragma once

#include <algorithm>

namespace gpubayes {

// All times are in seconds.
class Crowding {
 public:
  bool alone(double now) const { return now < alone_until_; }

  // Records that a step which has just ended `saved` that much time over one thread. A loss is
  // negative.
  void record(double now, double saved) {
    balance_ = std::min(balance_ + saved, kMargin);
    if (balance_ == kMargin) backoff_ = 1;
    if (balance_ > -kMargin) return;
    // One stall costs a short pause. Losses that recur come to a small share of the time.
    backoff_ = std::min(2 * backoff_, kMaxBackoff);
    alone_until_ = now + std::min(-balance_ * backoff_, kMaxPause);
    balance_ = 0;
  }

 private:
  static constexpr double kMargin = 0.02;  // This is a few of the scheduler's time slices.
  // A pause of this many times the loss keeps recurring losses near 3% of the time. The limit on
  // its length lets the team return soon after the cores are free.
  static constexpr double kMaxBackoff = 32, kMaxPause = 2;
  double balance_ = 0, backoff_ = 1, alone_until_ = 0;
};

}  // namespace gpubayes
