// TrajectoryTuner adapts the step size and the length of a chain group's trajectories. The mass
// matrix should make the target roughly standard normal.
#pragma once

#include <cmath>

#include "gpubayes/math/elementary.h"
#include "mcmc/archive.h"
#include "mcmc/step_size.h"

namespace gpubayes::regression {

class TrajectoryTuner {
 public:
  struct Plan {
    double step_size;
    int steps;
  };

  // The more steps a target needs, the less normal it is, and the more it gains from a longer
  // trajectory, up to half a period. The number of steps is rounded at random, so that the
  // acceptance probability changes smoothly with the step size.
  Plan plan(double uniform) const {
    // This bounds the cost of a transition on a target that needs tiny steps.
    constexpr int kMaxSteps = 24;
    const double steps_per_quarter = kQuarterPeriod / std::exp(log_step_size_);
    const double quarters = std::clamp(std::sqrt(steps_per_quarter / 2), 1.0, 2.0);
    const double rounded = std::floor(steps_per_quarter * quarters + uniform);
    return {kQuarterPeriod * quarters / rounded,
            static_cast<int>(std::min<double>(rounded, kMaxSteps))};
  }

  // A mean of four chains has half the noise of one, so it takes twice the gain.
  void adapt(double mean_accept_prob, double gain) {
    // The target is near Stan's 0.8; a higher one trades rejections for leapfrog steps. The floor
    // lets the step size recover soon from a run of rejections.
    constexpr double kTargetAcceptProb = 0.85, kMinLogStep = -12;
    const StepSizeRule rule{kTargetAcceptProb, std::log(kQuarterPeriod), kMinLogStep};
    log_step_size_ = rule.update(log_step_size_, mean_accept_prob, 2 * gain);
  }

  void archive(Archive& archive) { archive.number("log_angle", log_step_size_); }

 private:
  // A trajectory of a quarter of the period gives independent draws from a standard normal.
  static constexpr double kQuarterPeriod = kPi / 2;

  double log_step_size_ = 0;  // This is the longest step that is accepted often enough.
};

}  // namespace gpubayes::regression
