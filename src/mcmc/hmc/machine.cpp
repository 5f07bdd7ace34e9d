#include "mcmc/hmc/machine.h"

#include "runtime/error.h"
#include "runtime/placement.h"
#include "runtime/process.h"

namespace gpubayes::hmc {

std::vector<graph::Program> schedule_all(const graph::Graph& graph, const Recipes& recipes,
                                         graph::Layout layout) {
  std::vector<graph::Program> programs;
  for (const auto& recipe : recipes) programs.push_back(graph::schedule(graph, recipe, layout));
  return programs;
}

Machine::Machine(const graph::Graph& graph, const Recipes& recipes, int chains,
                 const Settings& settings, const graph::KernelCache& cache)
    : workspace_(executor_for(settings.device).workspace(settings)),
      layout_(workspace_->layout(chains)) {
  std::vector<graph::Program> programs = schedule_all(graph, recipes, layout_);
  Index doubles = 0;
  for (const auto& program : programs) doubles = std::max(doubles, program.memory);
  doubles *= layout_.chains();
  const bool on_gpu = settings.device == Device::kGpu;
  const double bytes = 8 * static_cast<double>(doubles);
  const double room = on_gpu ? list_gpus()[settings.gpu].memory : physical_memory();
  if (bytes > 0.75 * room) {
    throw Error("The sampler would need about " + describe_bytes(bytes) + " of memory, and " +
                (on_gpu ? "the GPU" : "this machine") + " has " + describe_bytes(room) +
                ".\nUse fewer `chains`.");
  }
  arguments_.memory = workspace_->allocate<double>(doubles);
  arguments_.data = workspace_->copy(graph.data());
  arguments_.indices = workspace_->copy(graph.indices());
  arguments_.groups = layout_.groups;
  runner_ = workspace_->load(std::move(programs), layout_, cache);
}

double* Machine::values(Value state) const {
  return arguments_.values({state.node().table, state.length()}, 0, layout_.width);
}

arma::mat Machine::read(Value state, int groups) {
  arma::mat result;
  read(state, groups, result);
  return result;
}

void Machine::read(Value state, int groups, arma::mat& result) {
  const int width = layout_.width, length = state.length();
  stored_.resize(Index{groups > 0 ? groups : layout_.groups} * length * width);
  workspace_->download(stored_.data(), values(state), stored_.size() * sizeof(double));
  result.set_size(length, stored_.size() / length);
  for (Index chain = 0; chain < static_cast<Index>(result.n_cols); ++chain) {
    const double* from = stored_.data() + chain / width * length * width + chain % width;
    for (int i = 0; i < length; ++i) result.at(i, chain) = from[Index{i} * width];
  }
}

void Machine::write(Value state, const arma::mat& values) {
  const int width = layout_.width, length = state.length();
  std::vector<double> stored(values.n_elem);
  for (Index chain = 0; chain < static_cast<Index>(values.n_cols); ++chain) {
    double* to = stored.data() + chain / width * length * width + chain % width;
    for (int i = 0; i < length; ++i) to[Index{i} * width] = values.at(i, chain);
  }
  workspace_->send(this->values(state), stored);
}

void Machine::write_data(Index table, const arma::mat& values) {
  workspace_->upload(const_cast<double*>(arguments_.data) + table, values.memptr(),
                     values.n_elem * sizeof(double));
}

}  // namespace gpubayes::hmc
