// The host's part of one chain of a panel: its population, and what the kernels are told of it.
#pragma once

#include "models/panel/kernels/pass.h"
#include "models/panel/transport.h"

namespace gpubayes::panel {

// The chain writes its parts of those arrays of Pass here, as doubles.
struct Staging {
  double *records, *maps, *jumps, *corrections;
};

// Writes the upper triangle column by column, which is its transpose's lower one row by row.
inline double* pack_triangle(const arma::mat& matrix, double* to) {
  for (arma::uword i = 0; i < matrix.n_cols; ++i) to = std::copy_n(matrix.colptr(i), i + 1, to);
  return to;
}

class Chain {
 public:
  // Stages a proposal, already accepted, that moves every unit from 0 to its population's mean.
  Chain(const PriorMatrices& prior, Shape shape, int bins, Population population, Staging staging);

  const Population& population() const { return population_; }
  // Where the sums of features by inputs go, column by column.
  double* moments(int component, int bin) { return moments_[component][bin].memptr(); }

  // Draws the population, and stages the first step of its transport.
  void begin(int steps, double gain, Stream<double> stream);
  // Takes the moments of the proposal. Stages the next step, or after the last the population.
  void step(bool last);

  // Stages the corrections of the units' masses, and returns whether they are worth applying.
  // `reference` is the precision with which those were built.
  bool stage_corrections(const arma::mat& reference);

  // Warm-up. `curvatures` is [bin][k][k].
  void restart(Population population);
  void measure();
  void rebuild(const std::vector<double>& curvatures);
  int steps_wanted() const;

  // `curvatures` are those of the last rebuild.
  void archive(Archive& archive, const std::vector<double>& curvatures);

 private:
  void set_curvatures(const std::vector<double>& curvatures);
  void leap(int component);
  void stage_record(int component, bool accepted);
  void stage_jumps(int component);

  const PriorMatrices* prior_;
  Shape shape_;
  Index bins_;
  Population population_;
  Staging staging_;
  std::vector<Transport> transports_;
  std::vector<std::vector<arma::mat>> moments_;  // [component][bin]
  std::vector<arma::mat> curvatures_;            // [bin]
};

}  // namespace gpubayes::panel
