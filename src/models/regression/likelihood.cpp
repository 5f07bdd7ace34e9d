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
      slice_sums_(queue, RowKernel::first_gradient(model.family) + model.columns,
                  count_slices(data), true),
      kernel_{} {
  Index positions = 0;
  for (const GroupingData& grouping : data.groupings) {
    const Index levels = grouping.levels.items;
    effects_.push_back({queue.allocate<double>(grouping.order.width * levels * kChains), levels});
    positions = std::max<Index>(positions, grouping.order.positions);
  }
  // A coded factor is in the first predictor.
  const auto owner = [&](std::size_t g) {
    return g < model.groupings.size() ? model.groupings[g].predictor : 0;
  };
  const auto predictors_without = [&](std::size_t skipped) {
    std::vector<Predictor> predictors = data.predictors;
    for (int k = 0; k < model.family.predictors; ++k) {
      std::vector<EffectColumn> columns;
      for (std::size_t g = 0; g < effects_.size(); ++g) {
        const GroupingData& grouping = data.groupings[g];
        for (int c = 0; g != skipped && owner(g) == k && c < grouping.order.width; ++c) {
          columns.push_back({grouping.level, grouping.z[c], effects_[g][c]});
        }
      }
      predictors[k].effects = queue.store(columns);
      predictors[k].effect_count = static_cast<int>(columns.size());
    }
    return Rest{predictors[0], queue.store(predictors), owner(skipped)};
  };
  for (std::size_t g = 0; g < effects_.size(); ++g) rests_.push_back(predictors_without(g));
  const Rest whole = predictors_without(effects_.size());
  const Index first_coefficient = RowKernel::first_coefficient(model.family);
  kernel_.family = model.family;
  kernel_.order = data.rows;
  kernel_.parameters = queue.allocate<double>((first_coefficient + model.columns) * kChains);
  kernel_.coefficients = kernel_.parameters + first_coefficient * kChains;
  kernel_.predictor = whole.first;
  kernel_.predictors = whole.all;
  kernel_.columns = model.columns;
  kernel_.rest = queue.allocate<double>(positions * model.family.predictors * kChains);
  kernel_.sums = slice_sums_.sums();
  kernel_.padded_rows = data.rows.positions;
  kernel_.working_response = working_response_ = queue.allocate<double>(working_size());
  kernel_.working_weights = working_weights_ = queue.allocate<double>(working_size());
  kernel_.mean_curvature = queue.allocate<double>(working_size());
  kernel_.mean_response = queue.allocate<double>(working_size());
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
  kernel.predictor = rests_[grouping].first;
  kernel.predictors = rests_[grouping].all;
  kernel.owner = rests_[grouping].owner;
  kernel.effects = effects_[grouping];
  kernel.level_sums = level_sums;
  launch(kernel, grouping + 1);
  indexed.add_parts(*queue_, level_sums,
                    indexed.order.width + (kernel.has(RowKernel::kLevelLogLiks) ? 1 : 0),
                    !indexed.is_split);
}

void Likelihood::launch(const RowKernel& kernel, int order) const {
  queue_->launch(kernel);
  if (kernel.has(RowKernel::kTotals)) slice_sums_.add_up(count_sums(kernel.tasks), order);
}

arma::mat Likelihood::totals_at(const arma::mat& beta, const arma::mat& log_aux, unsigned tasks) {
  send_parameters(beta, log_aux);
  pass(tasks | RowKernel::kTotals);
  return download_totals(tasks);
}

arma::rowvec Likelihood::scaled_log_lik(const arma::mat& beta, const arma::mat& log_aux) {
  return totals_at(beta, log_aux).row(RowKernel::kLogLik) %
         arma::exp(kernel_.family.scale_power * log_aux.col(0).t());
}

// With no response and only the model matrix, the working gradient is -X'WX times the coefficients.
arma::mat Likelihood::working_gram() {
  const int columns = kernel_.columns;
  RowKernel kernel = kernel_;
  kernel.tasks = RowKernel::kWorking | RowKernel::kWithGradient | RowKernel::kTotals;
  kernel.predictor = {kernel_.predictor.design, 0, nullptr, nullptr, 0};
  kernel.working_response = nullptr;
  arma::mat gram(columns, columns, arma::fill::none);
  for (int first = 0; first < columns; first += kChains) {
    const int count = std::min(kChains, columns - first);
    arma::mat units(columns, kChains, arma::fill::zeros);
    for (int i = 0; i < count; ++i) units(first + i, i) = -1;
    send_parameters(units, arma::zeros(kChains, 1));
    launch(kernel, 0);
    gram.cols(first, first + count - 1) =
        download_totals(kernel.tasks).submat(count_sums(0), 0, arma::size(columns, count));
  }
  return gram;
}

arma::mat Likelihood::download_totals(unsigned tasks) const {
  return download_matrix(*queue_, totals(), kChains, count_sums(tasks)).t();
}

void Likelihood::send_parameters(const arma::mat& beta, const arma::mat& log_aux) {
  const arma::mat both = arma::join_cols(arma::exp(log_aux), log_aux);
  const arma::vec parameters = arma::join_cols(arma::vectorise(both), arma::vectorise(beta.t()));
  queue_->upload(kernel_.parameters, parameters.memptr(), parameters.n_elem * sizeof(double));
}

int Likelihood::count_sums(unsigned tasks) const {
  return RowKernel::first_gradient(kernel_.family) +
         ((tasks & RowKernel::kWithGradient) != 0 ? kernel_.columns : 0);
}

void Likelihood::accumulate_curvature(const arma::mat& beta, const arma::mat& log_aux) {
  send_parameters(beta, log_aux);
  kernel_.rate = 1.0 / ++accumulated_;
  pass(0);
  kernel_.rate = 0;
}

std::vector<double> Likelihood::adopt_approximation() {
  const std::size_t bytes = working_size() * sizeof(double);
  queue_->copy(working_weights_, kernel_.mean_curvature, bytes);
  queue_->copy(working_response_, kernel_.mean_response, bytes);
  accumulated_ = 0;
  return weights();
}

std::vector<double> Likelihood::archive(Archive& archive, bool adapting, bool in_use) {
  const Index rows = working_size();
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
  std::vector<double> weights(working_size());
  queue_->download(weights.data(), working_weights_, weights.size() * sizeof(double));
  return weights;
}

}  // namespace gpubayes::regression
