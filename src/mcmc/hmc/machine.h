// A graph's programs and arrays on an executor.
#pragma once

#include "mcmc/algebra.h"

namespace gpubayes::hmc {

using graph::Value;
using Recipes = std::vector<std::vector<graph::Assignment>>;

std::vector<graph::Program> schedule_all(const graph::Graph& graph, const Recipes& recipes,
                                         graph::Layout layout);

class Machine {
 public:
  // The settings' device is not Device::kAuto. It may run a few more chains than were asked for.
  Machine(const graph::Graph& graph, const Recipes& recipes, int chains, const Settings& settings,
          const graph::KernelCache& cache);

  const graph::Layout& layout() const { return layout_; }
  graph::Arguments& arguments() { return arguments_; }
  void run(int program) { runner_->run(program, arguments_); }

  // A state's values, with a column for each chain of the first groups, or by default of all.
  arma::mat read(Value state, int groups = 0);
  // The same into a matrix, whose memory is used again.
  void read(Value state, int groups, arma::mat& result);
  void write(Value state, const arma::mat& values);
  void write_data(Index table, const arma::mat& values);

 private:
  double* values(Value state) const;

  std::unique_ptr<Workspace> workspace_;
  graph::Layout layout_;
  std::unique_ptr<graph::Runner> runner_;
  graph::Arguments arguments_{};
  std::vector<double> stored_;  // values in the executor's order
};

}  // namespace gpubayes::hmc
