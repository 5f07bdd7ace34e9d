#include "models/regression/likelihood.h"

#include <cstring>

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
  kernel_.parameters = queue.allocate<double>(Index{2 + model.columns} * kChains);
  kernel_.scores = queue.allocate<double>(rows * kChains);
  // Without groups every pass has new coefficients, so the scores may overwrite the predictor.
  kernel_.fixed = columns.empty() ? kernel_.scores : queue.allocate<double>(rows * kChains);
  if (!columns.empty() && !model.family.quadratic) {
    kernel_.log_liks = queue.allocate<double>(rows * kChains);
  }
  kernel_.effects = queue.store(columns);
  kernel_.effect_count = static_cast<int>(columns.size());
  kernel_.sums = slice_sums_.sums();
  kernel_.mean_curvature = queue.allocate<double>(rows);
  kernel_.mean_response = queue.allocate<double>(rows);
}

void Likelihood::pass(const arma::mat& beta, const arma::rowvec& log_aux, int outputs) {
  const arma::mat parameters = arma::join_cols(arma::exp(log_aux), log_aux, beta).t();
  const std::size_t bytes = parameters.n_elem * sizeof(double);
  const auto differs = [&](std::size_t from) {
    return parameters_.is_empty() ||
           std::memcmp(parameters.memptr() + from, parameters_.memptr() + from,
                       bytes - from * sizeof(double)) != 0;
  };
  RowKernel kernel = kernel_;
  kernel.coefficients_changed = kernel.fixed == kernel.scores || differs(2 * kChains);
  if (differs(0)) {
    queue_->upload(const_cast<double*>(kernel.parameters), parameters.memptr(), bytes);
    parameters_ = parameters;
  }
  if ((outputs & kLogLiks) == 0) kernel.log_liks = nullptr;
  if ((outputs & kWorking) != 0) {
    kernel.family = RowKernel::kWorking;
    kernel.weights = working_weights_;
    kernel.response = working_response_;
  }
  kernel.with_gradient = with_gradient_ = (outputs & kGradient) != 0;
  queue_->launch(kernel);
}

arma::mat Likelihood::totals() {
  return slice_sums_.totals(RowKernel::kGradient + (with_gradient_ ? kernel_.design.columns : 0));
}

void Likelihood::accumulate_curvature(const arma::mat& beta, const arma::rowvec& log_aux) {
  kernel_.rate = 1.0 / ++accumulated_;
  pass(beta, log_aux, kScores);
  kernel_.rate = 0;
}

std::vector<double> Likelihood::adopt_approximation() {
  std::swap(working_weights_, kernel_.mean_curvature);
  std::swap(working_response_, kernel_.mean_response);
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
