#include "models/regression/likelihood.h"

#include <cstring>

namespace gpubayes::glm {

Likelihood::Likelihood(const Model& model, const Data& data, Queue& queue)
    : queue_(&queue),
      adder_(queue, Rows::kGradient + model.columns, data.rows),
      task_{},
      working_weights_(queue.allocate<double>(data.rows.items)),
      working_response_(queue.allocate<double>(data.rows.items)) {
  std::vector<Effect> columns;
  for (const GroupingData& grouping : data.groupings) {
    const Index levels = grouping.levels.items, width = grouping.segments.width;
    effects_.push_back({queue.allocate<double>(width * levels * kChains), levels});
    for (int c = 0; c < width; ++c) {
      columns.push_back({grouping.level, grouping.z[c], effects_.back()[c]});
    }
  }
  const Index rows = data.rows.items;
  task_.slices = data.rows;
  task_.family = model.family.index;
  task_.design = data.design;
  task_.offset = data.offset;
  task_.response = data.response;
  task_.weights = data.weights;
  task_.parameters = queue.allocate<double>(Index{2 + model.columns} * kChains);
  task_.scores = queue.allocate<double>(rows * kChains);
  // Without groups every pass has new coefficients, so the scores may overwrite the predictor.
  task_.fixed = columns.empty() ? task_.scores : queue.allocate<double>(rows * kChains);
  if (!columns.empty() && !model.family.quadratic) {
    task_.log_liks = queue.allocate<double>(rows * kChains);
  }
  task_.effects = queue.store(columns);
  task_.effect_count = static_cast<int>(columns.size());
  task_.sums = adder_.sums();
  task_.mean_curvature = queue.allocate<double>(rows);
  task_.mean_response = queue.allocate<double>(rows);
}

void Likelihood::pass(const arma::mat& beta, const arma::rowvec& log_aux, int outputs) {
  const arma::mat parameters = arma::join_cols(arma::exp(log_aux), log_aux, beta).t();
  const std::size_t bytes = parameters.n_elem * sizeof(double);
  const auto differs = [&](std::size_t from) {
    return parameters_.is_empty() ||
           std::memcmp(parameters.memptr() + from, parameters_.memptr() + from,
                       bytes - from * sizeof(double)) != 0;
  };
  Rows task = task_;
  task.moved = task.fixed == task.scores || differs(2 * kChains);
  if (differs(0)) {
    queue_->upload(const_cast<double*>(task.parameters), parameters.memptr(), bytes);
    parameters_ = parameters;
  }
  if ((outputs & kLogLiks) == 0) task.log_liks = nullptr;
  if ((outputs & kWorking) != 0) {
    task.family = Rows::kWorking;
    task.weights = working_weights_;
    task.response = working_response_;
  }
  task.with_gradient = with_gradient_ = (outputs & kGradient) != 0;
  queue_->launch(task);
}

arma::mat Likelihood::totals() {
  return adder_.totals(Rows::kGradient + (with_gradient_ ? task_.design.columns : 0));
}

void Likelihood::measure(const arma::mat& beta, const arma::rowvec& log_aux) {
  task_.rate = 1.0 / ++measured_;
  pass(beta, log_aux, kScores);
  task_.rate = 0;
}

std::vector<double> Likelihood::freeze() {
  std::swap(working_weights_, task_.mean_curvature);
  std::swap(working_response_, task_.mean_response);
  measured_ = 0;
  return weights();
}

std::vector<double> Likelihood::archive(Archive& archive, bool adapting, bool in_use) {
  const Index rows = task_.slices.items;
  archive.number("measured", measured_);
  if (adapting) {
    archive.array("mean_curvature", *queue_, task_.mean_curvature, rows);
    archive.array("mean_response", *queue_, task_.mean_response, rows);
  }
  if (!adapting && !in_use) return {};
  archive.array("working_weights", *queue_, working_weights_, rows);
  archive.array("working_response", *queue_, working_response_, rows);
  return archive.loading() ? weights() : std::vector<double>();
}

std::vector<double> Likelihood::weights() const {
  std::vector<double> weights(task_.slices.items);
  queue_->download(weights.data(), working_weights_, weights.size() * sizeof(double));
  return weights;
}

}  // namespace gpubayes::glm
