// ScaleMove is a Metropolis step that multiplies the coefficients, the effects and all their scales
// by one factor.
//
// Binary data that are nearly separated determine the sign of each linear predictor, but say little
// about its size. The other moves change that size only slowly.
#pragma once

#include "models/regression/effects.h"
#include "models/regression/translation.h"

namespace gpubayes::regression {

class ScaleMove {
 public:
  // `upload` sends effects to the device. Afterwards the device holds the proposed effects, whether
  // or not they were accepted.
  void move(State& state, HostEffects& effects, Likelihood& likelihood,
            const std::function<void(const HostEffects&)>& upload, Adaptation adaptation);
  void archive(Archive& archive) { archive.number("log_stretch", log_step_size_); }

 private:
  double log_step_size_ = -2;  // The first proposals change the size by about 14%.
};

}  // namespace gpubayes::regression
