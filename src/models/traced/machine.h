// A graph's programs and arrays on a device.
#pragma once

#include "expr/runner.h"
#include "mcmc/algebra.h"
#include "mcmc/archive.h"

namespace gpubayes::hmc {

using graph::Value;
using Recipes = std::vector<std::vector<graph::Assignment>>;

std::vector<graph::Program> schedule_all(const graph::Graph& graph, const Recipes& recipes,
                                         graph::Layout layout);

// The doubles that a chain needs to run any of them.
Index memory_of(const std::vector<graph::Program>& programs);
constexpr const char* kFewerChains = "Lower `chains`.";

class Machine {
 public:
  // The settings' device is not Device::kAuto. It may run a few more chains than were asked for.
  Machine(const graph::Graph& graph, const Recipes& recipes, int chains, const Settings& settings,
          const KernelCache& cache);

  const graph::Layout& layout() const { return layout_; }
  graph::Arguments& arguments() { return arguments_; }
  void run(int program) { runner_->run(program, arguments_); }

  // A state's values, with a column for each chain of the first groups, or by default of all.
  arma::mat read(Value state, int groups = 0);
  // The same into a matrix, whose memory is used again.
  void read(Value state, int groups, arma::mat& result);
  void write(Value state, const arma::mat& values);
  void write_data(Index table, const arma::mat& values);

  // These have a column for each chain. Devices differ in how many more chains they run than were
  // asked for, so the stored columns are repeated or cut to fit.
  arma::mat archive(Archive& archive, const char* name, Value state);
  arma::mat archive(Archive& archive, const char* name, const arma::mat& values) const;

 private:
  double* values(Value state) const;

  std::unique_ptr<Queue> queue_;
  graph::Layout layout_;
  std::unique_ptr<graph::Runner> runner_;
  graph::Arguments arguments_{};
  std::vector<double> stored_;  // values in the device's order
};

}  // namespace gpubayes::hmc
