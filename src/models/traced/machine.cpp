#include "models/traced/machine.h"

#include "base/parallel.h"
#include "mcmc/build.h"

namespace gpubayes::hmc {

std::vector<graph::Program> schedule_all(const graph::Graph& graph, const Recipes& recipes,
                                         graph::Layout layout) {
  std::vector<graph::Program> programs;
  for (const auto& recipe : recipes) programs.push_back(graph::schedule(graph, recipe, layout));
  return programs;
}

Index memory_of(const std::vector<graph::Program>& programs) {
  Index doubles = 0;
  for (const auto& program : programs) doubles = std::max(doubles, program.memory);
  return doubles;
}

Machine::Machine(const graph::Graph& graph, const Recipes& recipes, int chains,
                 const Settings& settings, const KernelCache& cache)
    : queue_(std::make_unique<Queue>(settings)),
      layout_(graph::layout_for(settings.device, chains)) {
  std::vector<graph::Program> programs = schedule_all(graph, recipes, layout_);
  const Index doubles = memory_of(programs) * layout_.chains();
  if (settings.device == Device::kCpu)
    require_host_memory(8 * static_cast<double>(doubles), kFewerChains);
  arguments_.memory = queue_->allocate<double>(doubles);
  arguments_.data = queue_->store(graph.data());
  arguments_.indices = queue_->store(graph.indices());
  arguments_.groups = layout_.groups;
  runner_ = std::make_unique<graph::Runner>(*queue_, std::move(programs), layout_, cache);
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
  queue_->download(stored_.data(), values(state), stored_.size() * sizeof(double));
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
  queue_->send(this->values(state), stored);
}

void Machine::write_data(Index table, const arma::mat& values) {
  queue_->upload(const_cast<double*>(arguments_.data) + table, values.memptr(),
                 values.n_elem * sizeof(double));
}

arma::mat Machine::archive(Archive& archive, const char* name, Value state) {
  arma::mat values = this->archive(archive, name, read(state));
  if (archive.loading()) write(state, values);
  return values;
}

arma::mat Machine::archive(Archive& archive, const char* name, const arma::mat& values) const {
  arma::mat stored = archive.loading() ? arma::mat() : values;
  archive.matrix(name, stored);
  if (stored.is_empty() || stored.n_rows != values.n_rows) Archive::refuse(name);
  return arma::repmat(stored, 1, divide_up(layout_.chains(), stored.n_cols))
      .eval()
      .head_cols(layout_.chains());
}

}  // namespace gpubayes::hmc
