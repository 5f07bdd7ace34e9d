#include "models/regression/likelihood.h"

namespace gpubayes::regression {

Likelihood::Likelihood(const Model& model, const DeviceData& data, Queue& queue)
    : queue_(&queue),
      slice_sums_(queue, RowKernel::kGradient + model.columns, data.rows),
      kernel_{},
      working_weights_(queue.allocate<double>(data.rows.items)),
      working_response_(queue.allocate<double>(data.rows.items)) {
  std::vector<EffectColumn> columns;
  for (const GroupingData& grouping : data.groupings) {
    const Index levels = grouping.levels.items, width = grouping.level_sum_kernel.width;
    effects_.push_back({queue.allocate<double>(width * levels * kChains), levels});
    for (int c = 0; c < width; ++c) {
      columns.push_back({grouping.level, grouping.z[c], effects_.back()[c]});
    }
  }
  const Index rows = data.rows.items;
  kernel_.slices = data.rows;
  kernel_.family = model.family.index;
  kernel_.design = data.design;
  kernel_.offset = data.offset;
  kernel_.response = data.response;
  kernel_.weights = data.weights;
  kernel_.working_response = working_response_;
  kernel_.working_weights = working_weights_;
  kernel_.parameters =
      queue.allocate<double>(Index{RowKernel::kCoefficients + model.columns} * kChains);
  kernel_.scores = queue.allocate<double>(rows * kChains);
  // Without groups every pass has new coefficients, so the scores may overwrite the predictor.
  kernel_.predictor = {columns.empty() ? kernel_.scores : queue.allocate<double>(rows * kChains),
                       queue.store(columns), static_cast<int>(columns.size())};
  // No pass needs both of these.
  if (!columns.empty() && !model.family.quadratic) {
    kernel_.log_liks = kernel_.working_scores = queue.allocate<double>(rows * kChains);
  }
  kernel_.sums = slice_sums_.sums();
  kernel_.mean_curvature = queue.allocate<double>(rows);
  kernel_.mean_response = queue.allocate<double>(rows);
}

void Likelihood::pass(int outputs) {
  RowKernel kernel = kernel_;
  kernel.coefficients_changed = (outputs & kNewCoefficients) != 0 || effects_.empty();
  if ((outputs & kLogLiks) == 0) kernel.log_liks = nullptr;
  if ((outputs & kWorkingScores) == 0) kernel.working_scores = nullptr;
  if ((outputs & kWorking) != 0) kernel.family = RowKernel::kWorking;
  kernel.with_gradient = (outputs & kGradient) != 0;
  queue_->launch(kernel);
  if ((outputs & kTotals) != 0) slice_sums_.add_up(count_sums(outputs));
}

arma::mat Likelihood::totals_at(const arma::mat& beta, const arma::rowvec& log_aux, int outputs) {
  send_parameters(beta, log_aux);
  pass(outputs | kNewCoefficients | kTotals);
  arma::mat interleaved(kChains, count_sums(outputs), arma::fill::none);
  queue_->download(interleaved.memptr(), totals(), interleaved.n_elem * sizeof(double));
  return interleaved.t();
}

void Likelihood::send_parameters(const arma::mat& beta, const arma::rowvec& log_aux) {
  const arma::mat parameters = arma::join_cols(arma::exp(log_aux), log_aux, beta).t();
  queue_->upload(kernel_.parameters, parameters.memptr(), parameters.n_elem * sizeof(double));
}

int Likelihood::count_sums(int outputs) const {
  return RowKernel::kGradient + ((outputs & kGradient) != 0 ? kernel_.design.columns : 0);
}

void Likelihood::accumulate_curvature(const arma::mat& beta, const arma::rowvec& log_aux) {
  send_parameters(beta, log_aux);
  kernel_.rate = 1.0 / ++accumulated_;
  pass(kNewCoefficients);
  kernel_.rate = 0;
}

std::vector<double> Likelihood::adopt_approximation() {
  const std::size_t bytes = kernel_.slices.items * sizeof(double);
  queue_->copy(working_weights_, kernel_.mean_curvature, bytes);
  queue_->copy(working_response_, kernel_.mean_response, bytes);
  accumulated_ = 0;
  return weights();
}

std::vector<double> Likelihood::archive(Archive& archive, bool adapting, bool in_use) {
  const Index rows = kernel_.slices.items;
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
  std::vector<double> weights(kernel_.slices.items);
  queue_->download(weights.data(), working_weights_, weights.size() * sizeof(double));
  return weights;
}

}  // namespace gpubayes::regression
