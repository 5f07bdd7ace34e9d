// Effects holds a chain group's random effects for one grouping factor, on the device, and launches
// the kernel in kernels/levels.h. Its moves use the parameters that a transport move has published.
#pragma once

#include "models/regression/likelihood.h"
#include "models/regression/state.h"

namespace gpubayes::regression {

class Effects {
 public:
  // If `coupled` is true, the effects follow the coefficients in a transport move.
  Effects(const State& state, const DeviceData& data, int index, bool coupled,
          Likelihood& likelihood, Queue& queue);

  int index() const { return index_; }
  // These are the arrays on the device. Their levels include padded ones, which have no rows.
  const LevelKernel& arrays() const { return kernel_; }
  const double* totals() const { return slice_sums_.totals(); }

  // Sums the levels' curvature and coupling from the rows' weights.
  void rebuild(const std::vector<double>& weights, int threads);

  // Stores the rest of the linear predictor, and sums the levels' linear terms. The other moves
  // follow this.
  void prepare();
  // Makes a Hamiltonian transition for each level, given everything else.
  void update();
  // Starts a transport move, and evaluates its start. With `redraw`, a gaussian model's effects are
  // first drawn anew.
  void start_transport(bool redraw);
  // Maps the effects to the published parameters.
  void apply_transport() { launch(LevelKernel::kApplyTransport); }
  // Sets the likelihood's totals and those of LevelKernel::Sum, at the mapped effects.
  void evaluate() { evaluate(LevelKernel::kBackpropagate, kernel_.change()); }

  void archive(Archive& archive);

 private:
  int levels() const { return kernel_.slices.items; }
  void evaluate(LevelKernel::Stage stage, const double* change);
  void launch(LevelKernel::Stage stage);

  const Model* model_;
  int index_;
  bool coupled_;
  Likelihood* likelihood_;
  Queue* queue_;
  SliceSums slice_sums_;
  LevelKernel kernel_;
};

}  // namespace gpubayes::regression
