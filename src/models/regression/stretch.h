// Multiplies the coefficients, the effects and all their scales by one number.
//
// Binary data that are nearly separated tell the sign of each linear predictor and little of its
// size. The other moves change that size only slowly.
#pragma once

#include "models/regression/effects.h"
#include "models/regression/shifts.h"

namespace gpubayes::glm {

class Stretch {
 public:
  // `upload` sends effects to the device. It is left with the last proposal's.
  void move(State& state, HostEffects& effects, Likelihood& likelihood,
            const std::function<void(const HostEffects&)>& upload, Phase phase);
  void archive(Archive& archive) { archive.number("log_stretch", log_step_); }

 private:
  double log_step_ = -2;
};

}  // namespace gpubayes::glm
