#include "models/regression/scale_move.h"

namespace gpubayes::regression {

ScaleMove::ScaleMove(State& state, const DeviceData& data, Likelihood& likelihood, Queue& queue)
    : likelihood_(&likelihood),
      queue_(&queue),
      kernel_{state.new_move(),
              ScaleKernel::kStart,
              queue.allocate<double>(kChains),
              queue.allocate<double>(kChains),
              queue.allocate<double>(kChains),
              state.on_device(state.layout.log_scale_step),
              likelihood.arrays().parameters,
              likelihood.totals()} {
  for (int g = 0; g < data.priors.groupings; ++g) {
    multiplications_.push_back({data.groupings[g].levels,
                                EffectsKernel::kMultiply,
                                state.model->groupings[g].width,
                                likelihood.effects(g),
                                {},
                                {},
                                nullptr,
                                kernel_.factors});
  }
}

void ScaleMove::launch() {
  kernel_.stage = ScaleKernel::kStart;
  queue_->launch(kernel_);
  for (const ScaleKernel::Stage stage : {ScaleKernel::kPropose, ScaleKernel::kTest}) {
    likelihood_->pass(RowKernel::kTotals);
    kernel_.stage = stage;
    queue_->launch(kernel_);
    for (const EffectsKernel& multiplication : multiplications_) queue_->launch(multiplication);
  }
}

}  // namespace gpubayes::regression
