#include "models/traced/compiled_graph.h"

#include "base/parallel.h"
#include "mcmc/build.h"

namespace gpubayes::traced {

std::vector<expr::Program> schedule_all(const expr::Graph& graph,
                                        const std::vector<Assignments>& assignments,
                                        expr::Layout layout) {
  std::vector<expr::Program> programs;
  programs.reserve(assignments.size());
  for (const Assignments& own : assignments) programs.push_back(expr::schedule(graph, own, layout));
  return programs;
}

Index doubles_per_chain(const std::vector<expr::Program>& programs) {
  Index doubles = 0;
  for (const auto& program : programs) doubles = std::max(doubles, program.memory);
  return doubles;
}

CompiledGraph::CompiledGraph(const expr::Graph& graph, const std::vector<Assignments>& assignments,
                             int chains, const Settings& settings, const KernelCache& cache)
    : queue_(std::make_unique<Queue>(settings)),
      layout_(expr::layout_for(settings.device, graph, chains)) {
  std::vector<expr::Program> programs = schedule_all(graph, assignments, layout_);
  const Index doubles = doubles_per_chain(programs) * layout_.chains();
  if (settings.device == Device::kCpu) {
    require_host_memory(sizeof(double) * static_cast<double>(doubles), kFewerChains);
  }
  arguments_.memory = queue_->allocate<double>(doubles);
  arguments_.data = queue_->store(graph.data());
  arguments_.indices = queue_->store(graph.indices());
  arguments_.groups = layout_.groups;
  runner_ =
      std::make_unique<expr::Runner>(*queue_, std::move(programs), layout_, arguments_, cache);
}

double* CompiledGraph::values(Value state) const {
  return arguments_.values({state.node().table, state.length()}, 0, layout_.width);
}

arma::mat CompiledGraph::read(Value state, int groups) {
  const int width = layout_.width, length = state.length();
  stored_.resize(Index{groups > 0 ? groups : layout_.groups} * length * width);
  queue_->download(stored_.data(), values(state), stored_.size() * sizeof(double));
  arma::mat result(length, stored_.size() / length, arma::fill::none);
  for (Index chain = 0; chain < static_cast<Index>(result.n_cols); ++chain) {
    const double* from = stored_.data() + chain / width * length * width + chain % width;
    for (int i = 0; i < length; ++i) result.at(i, chain) = from[Index{i} * width];
  }
  return result;
}

void CompiledGraph::write(Value state, const arma::mat& values) {
  const int width = layout_.width, length = state.length();
  std::vector<double> stored(values.n_elem);
  for (Index chain = 0; chain < static_cast<Index>(values.n_cols); ++chain) {
    double* to = stored.data() + chain / width * length * width + chain % width;
    for (int i = 0; i < length; ++i) to[Index{i} * width] = values.at(i, chain);
  }
  queue_->send(this->values(state), stored);
}

arma::mat CompiledGraph::failed_solves() {
  std::vector<U64> counts(layout_.chains());
  queue_->download(counts.data(), runner_->failed_solves(), counts.size() * sizeof(U64));
  return arma::rowvec(std::vector<double>(counts.begin(), counts.end()));
}

void CompiledGraph::set_failed_solves(const arma::mat& counts) {
  queue_->send(runner_->failed_solves(), std::vector<U64>(counts.begin(), counts.end()));
}

void CompiledGraph::write_data(Index table, const arma::mat& values) {
  queue_->upload(const_cast<double*>(arguments_.data) + table, values.memptr(),
                 values.n_elem * sizeof(double));
}

arma::mat CompiledGraph::archive(Archive& archive, const char* name, Value state) {
  arma::mat values = this->archive(archive, name, read(state));
  if (archive.loading()) write(state, values);
  return values;
}

arma::mat CompiledGraph::archive(Archive& archive, const char* name,
                                 const arma::mat& values) const {
  arma::mat stored = archive.loading() ? arma::mat() : values;
  archive.matrix(name, stored);
  if (stored.is_empty() || stored.n_rows != values.n_rows) Archive::refuse(name);
  return arma::repmat(stored, 1, divide_up(layout_.chains(), stored.n_cols))
      .eval()
      .head_cols(layout_.chains());
}

}  // namespace gpubayes::traced
