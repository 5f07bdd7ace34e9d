// The warm-up schedule of the panel and regression samplers.
#pragma once

#include <algorithm>
#include <cmath>

#include "gpubayes/math/lanes.h"

namespace gpubayes {

// The mass matrix is rebuilt at the end of windows that double in length, as in Stan. The last one
// ends three quarters of the way through. Step sizes adapt throughout, so they settle on the final
// mass matrix.
class Warmup {
 public:
  struct Tasks {
    bool adapting;
    bool measure;  // This sweep's state goes into the next mass matrix.
    bool rebuild;  // This sweep ends a window.
    double gain;   // It is the gain of StepSizeRule, and restarts at 1 in each window.
  };

  Warmup(Index sweeps, int chains)
      : sweeps_(sweeps), measurements_(std::max<Index>(kStatesPerWindow / chains, 2)) {}

  // A mixture's units all stay in one component for this long, to find the bulk of the population.
  Index pooled_sweeps() const { return sweeps_ / 10; }

  Tasks at(Index sweep) const {
    if (sweep >= sweeps_) return {false, false, false, 0};
    const Index done = sweep + 1, last = sweeps_ * 3 / 4;
    if (done > last) return {true, false, false, gain(done - last)};
    Index end = last;
    while (end / 2 >= std::max(done, kMinWindow)) end /= 2;
    const Index begin = end / 2 >= kMinWindow ? end / 2 : 0;
    const Index spacing = std::max<Index>((end - begin) / measurements_, 2);
    return {true, (end - done) % spacing == 0, done == end, gain(done - begin)};
  }

 private:
  // A short first window soon replaces the mass matrix of the starting point.
  static constexpr Index kMinWindow = 4;
  // This counts all chains' states. More would average the curvature better, but each costs a pass
  // over the data.
  static constexpr Index kStatesPerWindow = 24;
  // Robbins-Monro converges for a power in (0.5, 1]. A low one forgets a bad start sooner.
  static constexpr double kGainDecay = 0.6;

  static double gain(Index age) { return std::pow(static_cast<double>(age), -kGainDecay); }

  Index sweeps_, measurements_;
};

}  // namespace gpubayes
