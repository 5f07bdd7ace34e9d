// ScaleMove is a Metropolis step that multiplies the coefficients, the effects and all their scales
// by one factor.
//
// Binary data that are nearly separated determine the sign of each linear predictor, but say little
// about its size. The other moves change that size only slowly.
#pragma once

#include "models/regression/likelihood.h"
#include "models/regression/state.h"

namespace gpubayes::regression {

class ScaleMove {
 public:
  ScaleMove(State& state, const DeviceData& data, Likelihood& likelihood, Queue& queue);

  void launch();

 private:
  Likelihood* likelihood_;
  Queue* queue_;
  ScaleKernel kernel_;
  std::vector<EffectsKernel> multiplications_;
};

}  // namespace gpubayes::regression
