// The host's part of one chain, which is its population and the kernels' inputs that depend on it.
#pragma once

#include "models/panel/kernels/dimensions.h"
#include "models/panel/transport.h"

namespace gpubayes::panel {

// The chain writes its parts of these arrays of Arguments here, as doubles.
struct KernelInputs {
  double *parameters, *transport_maps, *switch_maps, *corrections;
};

// Writes the upper triangle column by column, which is its transpose's lower one row by row.
inline double* pack_triangle(const arma::mat& matrix, double* to) {
  for (arma::uword i = 0; i < matrix.n_cols; ++i) to = std::copy_n(matrix.colptr(i), i + 1, to);
  return to;
}

class Chain {
 public:
  // Writes a proposal, already accepted, that moves every unit from 0 to its population's mean.
  Chain(const PriorMatrices& prior, Dimensions dimensions, int bins, Population population,
        KernelInputs inputs);

  const Population& population() const { return population_; }
  // Returns where the sums of features by inputs go, column by column.
  double* cross_products(int component, int bin) {
    return cross_products_[component][bin].memptr();
  }

  // Draws the population, and writes the maps for the first leapfrog step of its transport move.
  void update_and_propose(int steps, double gain, Stream<double> stream);
  // Ends a leapfrog step, given the proposal's cross-products. It then writes the next step's maps,
  // or after the last step the population's parameters.
  void end_step(bool last);

  // Writes the corrections of the units' mass matrices, and returns whether they are worth
  // applying. `reference` is the precision with which those matrices were built.
  bool write_corrections(const arma::mat& reference);

  // These are for warm-up. `curvatures` is [bin][k][k].
  void restart(Population population);
  void add_to_window();
  void end_window(const std::vector<double>& curvatures);
  int steps_needed() const;

  // `curvatures` are those of the last window.
  void archive(Archive& archive, const std::vector<double>& curvatures);

 private:
  void set_curvatures(const std::vector<double>& curvatures);
  void propose(int component);
  void write_parameters(int component, bool accepted);
  void write_switch_maps(int component);

  const PriorMatrices* prior_;
  Dimensions dimensions_;
  Index bins_;
  Population population_;
  KernelInputs inputs_;
  std::vector<TransportMove> transports_;
  std::vector<std::vector<arma::mat>> cross_products_;  // [component][bin]
  std::vector<arma::mat> curvatures_;                   // [bin]
};

}  // namespace gpubayes::panel
