#include "models/regression/likelihood.h"

namespace gpubayes::regression {

namespace {

// The user's order comes first.
std::vector<int> count_slices(const DeviceData& data) {
  std::vector<int> counts{data.rows.slices};
  for (const GroupingData& grouping : data.groupings) counts.push_back(grouping.order.slices);
  return counts;
}

}  // namespace

Likelihood::Likelihood(const Model& model, const DeviceData& data, Queue& queue)
    : data_(&data),
      queue_(&queue),
      slice_sums_(queue, RowKernel::kGradient + model.columns, count_slices(data)),
      kernel_{},
      working_weights_(queue.allocate<double>(data.rows.positions)),
      working_response_(queue.allocate<double>(data.rows.positions)) {
  Index positions = 0;
  for (const GroupingData& grouping : data.groupings) {
    const Index levels = grouping.levels.items;
    effects_.push_back({queue.allocate<double>(grouping.order.width * levels * kChains), levels});
    positions = std::max<Index>(positions, grouping.order.positions);
  }
  const auto predictor_without = [&](std::size_t skipped) {
    std::vector<EffectColumn> columns;
    for (std::size_t g = 0; g < effects_.size(); ++g) {
      const GroupingData& grouping = data.groupings[g];
      for (int c = 0; g != skipped && c < grouping.order.width; ++c) {
        columns.push_back({grouping.level, grouping.z[c], effects_[g][c]});
      }
    }
    return Predictor{data.offset, queue.store(columns), static_cast<int>(columns.size())};
  };
  for (std::size_t g = 0; g < effects_.size(); ++g) rests_.push_back(predictor_without(g));
  kernel_.family = model.family.index;
  kernel_.order = data.rows;
  kernel_.design = data.design;
  kernel_.parameters =
      queue.allocate<double>(Index{RowKernel::kCoefficients + model.columns} * kChains);
  kernel_.coefficients = kernel_.parameters + Index{RowKernel::kCoefficients} * kChains;
  kernel_.predictor = predictor_without(effects_.size());
  kernel_.rest = queue.allocate<double>(positions * kChains);
  kernel_.sums = slice_sums_.sums();
  kernel_.working_response = working_response_;
  kernel_.working_weights = working_weights_;
  kernel_.mean_curvature = queue.allocate<double>(data.rows.positions);
  kernel_.mean_response = queue.allocate<double>(data.rows.positions);
}

void Likelihood::pass(unsigned tasks) const {
  RowKernel kernel = kernel_;
  kernel.tasks = tasks;
  launch(kernel, 0);
}

void Likelihood::pass_by_level(int grouping, unsigned tasks, ChainVectors level_sums,
                               const double* change) const {
  const GroupingData& indexed = data_->groupings[grouping];
  RowKernel kernel = kernel_;
  kernel.tasks = tasks;
  kernel.order = indexed.order;
  if (kernel.has(RowKernel::kFromRest)) kernel.coefficients = change;
  kernel.predictor = rests_[grouping];
  kernel.effects = effects_[grouping];
  kernel.level_sums = level_sums;
  launch(kernel, grouping + 1);
  indexed.add_parts(*queue_, level_sums,
                    indexed.order.width + (kernel.has(RowKernel::kLevelLogLiks) ? 1 : 0));
}

void Likelihood::launch(const RowKernel& kernel, int order) const {
  queue_->launch(kernel);
  if (kernel.has(RowKernel::kTotals)) slice_sums_.add_up(count_sums(kernel.tasks), order);
}

arma::mat Likelihood::totals_at(const arma::mat& beta, const arma::rowvec& log_aux,
                                unsigned tasks) {
  send_parameters(beta, log_aux);
  pass(tasks | RowKernel::kTotals);
  return download_totals(tasks);
}

// With no response and only the model matrix, the working gradient is -X'WX times the coefficients.
arma::mat Likelihood::working_gram() {
  const int columns = kernel_.design.columns;
  RowKernel kernel = kernel_;
  kernel.tasks = RowKernel::kWorking | RowKernel::kWithGradient | RowKernel::kTotals;
  kernel.predictor = {};
  kernel.working_response = nullptr;
  arma::mat gram(columns, columns, arma::fill::none);
  for (int first = 0; first < columns; first += kChains) {
    const int count = std::min(kChains, columns - first);
    arma::mat units(columns, kChains, arma::fill::zeros);
    for (int i = 0; i < count; ++i) units(first + i, i) = -1;
    send_parameters(units, arma::rowvec(kChains, arma::fill::zeros));
    launch(kernel, 0);
    gram.cols(first, first + count - 1) =
        download_totals(kernel.tasks).submat(RowKernel::kGradient, 0, arma::size(columns, count));
  }
  return gram;
}

arma::mat Likelihood::download_totals(unsigned tasks) const {
  return download_matrix(*queue_, totals(), kChains, count_sums(tasks)).t();
}

void Likelihood::send_parameters(const arma::mat& beta, const arma::rowvec& log_aux) {
  const arma::mat parameters = arma::join_cols(arma::exp(log_aux), log_aux, beta).t();
  queue_->upload(kernel_.parameters, parameters.memptr(), parameters.n_elem * sizeof(double));
}

int Likelihood::count_sums(unsigned tasks) const {
  return RowKernel::kGradient +
         ((tasks & RowKernel::kWithGradient) != 0 ? kernel_.design.columns : 0);
}

void Likelihood::accumulate_curvature(const arma::mat& beta, const arma::rowvec& log_aux) {
  send_parameters(beta, log_aux);
  kernel_.rate = 1.0 / ++accumulated_;
  pass(0);
  kernel_.rate = 0;
}

std::vector<double> Likelihood::adopt_approximation() {
  const std::size_t bytes = kernel_.order.positions * sizeof(double);
  queue_->copy(working_weights_, kernel_.mean_curvature, bytes);
  queue_->copy(working_response_, kernel_.mean_response, bytes);
  accumulated_ = 0;
  return weights();
}

std::vector<double> Likelihood::archive(Archive& archive, bool adapting, bool in_use) {
  const Index rows = kernel_.order.positions;
  archive.number("measured", accumulated_);
  if (adapting) {
    archive.array("mean_curvature", *queue_, kernel_.mean_curvature, rows);
    archive.array("mean_response", *queue_, kernel_.mean_response, rows);
  }
  if (!adapting && !in_use) return {};
  archive.array("working_weights", *queue_, working_weights_, rows);
  archive.array("working_response", *queue_, working_response_, rows);
  return archive.loading() ? weights() : std::vector<double>();
}

std::vector<double> Likelihood::weights() const {
  std::vector<double> weights(kernel_.order.positions);
  queue_->download(weights.data(), working_weights_, weights.size() * sizeof(double));
  return weights;
}

}  // namespace gpubayes::regression
