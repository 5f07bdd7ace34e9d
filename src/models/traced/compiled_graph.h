// A graph's programs and arrays on a device, with the chains' values as Armadillo matrices.
#pragma once

#include "expr/runner.h"
#include "mcmc/algebra.h"
#include "mcmc/archive.h"

namespace gpubayes::traced {

using expr::Value;
// These are the results of one program.
using Assignments = std::vector<expr::Assignment>;

std::vector<expr::Program> schedule_all(const expr::Graph& graph,
                                        const std::vector<Assignments>& assignments,
                                        expr::Layout layout);

// The programs share their memory, so this is the largest need of any of them.
Index doubles_per_chain(const std::vector<expr::Program>& programs);
constexpr const char* kFewerChains = "Lower `chains`.";

class CompiledGraph {
 public:
  // The settings' device must not be Device::kAuto. Extra chains pad the last chain group.
  CompiledGraph(const expr::Graph& graph, const std::vector<Assignments>& assignments, int chains,
                const Settings& settings, const KernelCache& cache);

  const expr::Layout& layout() const { return layout_; }
  Queue& queue() { return *queue_; }
  double* values(Value state) const;  // This is the state's memory on the device.
  expr::Arguments& arguments() { return arguments_; }
  void run(int program) { runner_->run(program, arguments_); }

  // The result has a column for each chain of the first `groups` groups, or by default of all.
  arma::mat read(Value state, int groups = 0);
  void write(Value state, const arma::mat& values);
  void write_data(Index table, const arma::mat& values);

  // If the programs solve differential equations, each chain counts the solves that failed.
  bool solves_equations() const { return runner_->failed_solves() != nullptr; }
  arma::mat failed_solves();
  void set_failed_solves(const arma::mat& counts);

  // These have a column for each chain. The back ends pad the chains differently, so the
  // stored columns are repeated or cut to fit.
  arma::mat archive(Archive& archive, const char* name, Value state);
  arma::mat archive(Archive& archive, const char* name, const arma::mat& values) const;

 private:
  std::unique_ptr<Queue> queue_;
  expr::Layout layout_;
  std::unique_ptr<expr::Runner> runner_;
  expr::Arguments arguments_{};
  std::vector<double> stored_;  // It holds a download, in the device's order.
};

}  // namespace gpubayes::traced
