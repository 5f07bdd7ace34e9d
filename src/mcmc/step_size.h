// The adaptation of step sizes and proposal scales, on the host and in kernels.
//
// All of them follow the Robbins-Monro rule on a log scale (Andrieu and Thoms, "A tutorial on
// adaptive MCMC", 2008): log_step += gain * (acceptance probability - target). The gain decays
// during warm-up, and is 0 afterwards.
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes {

struct StepSizeRule {
  static constexpr double kUnbounded = 1e30;  // It is finite in single precision too.

  double target;  // The mean acceptance probability to reach.
  double max_log_step = kUnbounded, min_log_step = -kUnbounded;

  template <class Real>
  GPUBAYES_FN Real change(Real accept_prob, double gain) const {
    return Real(gain) * (accept_prob - Real(target));
  }

  template <class Real>
  GPUBAYES_FN Real clamp(Real log_step) const {
    return min(max(log_step, Real(min_log_step)), Real(max_log_step));
  }

  // This returns the next log step size.
  template <class Real>
  GPUBAYES_FN Real update(Real log_step, Real accept_prob, double gain) const {
    return clamp(log_step + change(accept_prob, gain));
  }
};

}  // namespace gpubayes
