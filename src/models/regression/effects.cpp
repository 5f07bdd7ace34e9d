#include "models/regression/effects.h"

#include "base/parallel.h"

namespace gpubayes::glm {
namespace {

int leapfrog_steps(int width) { return width <= 2 ? 2 : 3; }

int count_sums(int width, int columns) {
  return Levels::kPrecisionSlope + triangle(width) + columns;
}

}  // namespace

Effects::Effects(const Model& model, const Data& data, int index, bool coupled,
                 Likelihood& likelihood, Queue& queue)
    : model_(&model),
      index_(index),
      likelihood_(&likelihood),
      queue_(&queue),
      adder_(queue, count_sums(model.groupings[index].width, coupled ? model.columns : 0),
             data.groupings[index].levels),
      task_{},
      segments_(data.groupings[index].segments),
      parts_(data.groupings[index].parts) {
  const GroupingData& own = data.groupings[index];
  const int width = segments_.width, columns = coupled ? model.columns : 0;
  const Index levels = own.levels.items;
  const auto quads = [&](int vectors, Index items) {
    return Quads{queue.allocate<double>(vectors * items * kChains), items};
  };
  task_.slices = own.levels;
  task_.width = width;
  task_.parameters = quads(1 + triangle(width) + columns, 1).first;
  task_.curvature = queue.allocate<double>(levels * triangle(width));
  task_.coupling = {queue.allocate<double>(levels * width * columns), nullptr, columns};
  task_.effects = likelihood.effects(index);
  task_.level_sums = segments_.sums = parts_.from = parts_.to = quads(width + 1, own.sum_items);
  for (Quads* array : {&task_.anchor, &task_.white, &task_.scratch}) *array = quads(width, levels);
  task_.sums = adder_.sums();
  task_.energy = quads(1, levels).first;
  task_.log_angle = quads(1, levels).first;
  task_.most_log_angle = std::log(kPi / 2 / leapfrog_steps(width));
  queue.send(task_.log_angle, std::vector<double>(levels * kChains, task_.most_log_angle));
  segments_.scores = likelihood.scores();
}

void Effects::rebuild(const std::vector<double>& weights, int threads) {
  const Grouping& grouping = model_->groupings[index_];
  const int width = grouping.width, columns = task_.coupling.columns, rows = model_->rows;
  std::vector<double> curvature(Index{levels()} * triangle(width));
  std::vector<double> coupling(Index{levels()} * width * columns);
  // Each task is one column of z times one of x or z.
  parallel_for(Index{width} * (columns + width), rows > 10000 ? threads : 1, [&](Index task) {
    const int i = static_cast<int>(task % width), j = static_cast<int>(task / width) - columns;
    if (j > i) return;
    const double* left = grouping.z + Index{i} * rows;
    const double* right = j < 0 ? model_->column(j + columns) : grouping.z + Index{j} * rows;
    const double centre = j < 0 ? model_->centre[j + columns] : 0;
    std::vector<double> sums(levels());
    for (int row = 0; row < rows; ++row) {
      sums[grouping.level[row] - 1] += weights[row] * left[row] * (right[row] - centre);
    }
    for (Index level = 0; level < levels(); ++level) {
      (j < 0 ? coupling[tile_index(Index{i} * levels() + level, j + columns, columns)]
             : curvature[Index{triangle(i) + j} * levels() + level]) = sums[level];
    }
  });
  queue_->send(task_.curvature, curvature);
  queue_->send(task_.coupling.doubles, coupling);
}

void Effects::update(const State& state, Phase phase) {
  send(state, state.log_aux, state.theta[index_], {});
  task_.subsequence = state.lanes_of(index_, 0);
  task_.gain = phase.gain;
  task_.climbing = phase.climbing;
  const int steps = leapfrog_steps(task_.width);
  for (int step = 0; step <= steps; ++step) {
    const bool at_an_end = step == 0 || step == steps;
    likelihood_->pass(state.beta, state.log_aux,
                      at_an_end ? Likelihood::kLogLiks : Likelihood::kScores);
    sum_rows(at_an_end);
    run(step == 0 ? Levels::kLaunch : at_an_end ? Levels::kLand : Levels::kLeap);
  }
}

void Effects::anchor(const State& state, bool afresh) {
  send(state, state.log_aux, state.theta[index_], {});
  task_.subsequence = state.lanes_of(index_, 1);
  likelihood_->pass(state.beta, state.log_aux, Likelihood::kWorking);
  sum_rows(false);
  run(afresh ? Levels::kAnchorAfresh : Levels::kAnchor);
}

std::vector<Covariance> Effects::place(const State& start, const arma::mat& beta,
                                       const arma::rowvec& log_aux, const arma::mat& theta) {
  const arma::mat change = task_.coupling.columns > 0 ? arma::mat(beta - start.beta) : arma::mat();
  std::vector<Covariance> covariances = send(start, log_aux, theta, change);
  run(Levels::kPlace);
  return covariances;
}

arma::mat Effects::pull_back() {
  sum_rows(false);
  run(Levels::kPullBack);
  return adder_.totals(count_sums(task_.width, task_.coupling.columns));
}

void Effects::download(std::vector<double>& values) const {
  values.resize(Index{task_.width} * levels() * kChains);
  queue_->download(values.data(), task_.effects.first, values.size() * sizeof(double));
}

void Effects::upload(const std::vector<double>& values) {
  queue_->send(task_.effects.first, values);
}

std::vector<Covariance> Effects::send(const State& state, const arma::rowvec& log_aux,
                                      const arma::mat& theta, const arma::mat& change) {
  arma::mat quads(kChains, 1 + triangle(task_.width) + change.n_rows, arma::fill::none);
  std::vector<Covariance> covariances;
  covariances.reserve(kChains);
  for (int chain = 0; chain < kChains; ++chain) {
    const arma::mat& precision =
        covariances.emplace_back(blocks(), theta.colptr(chain)).precision();
    quads(chain, 0) = state.scale(log_aux[chain]);
    for (int i = 0; i < task_.width; ++i) {
      for (int j = 0; j <= i; ++j) quads(chain, 1 + triangle(i) + j) = precision(i, j);
    }
  }
  if (!change.is_empty()) quads.tail_cols(change.n_rows) = change.t();
  queue_->upload(const_cast<double*>(task_.parameters), quads.memptr(),
                 quads.n_elem * sizeof(double));
  task_.key = state.key;
  task_.epoch = state.epoch;
  return covariances;
}

void Effects::sum_rows(bool with_log_liks) {
  segments_.log_liks = with_log_liks ? likelihood_->log_liks() : nullptr;
  queue_->launch(segments_);
  parts_.vectors = task_.width + (with_log_liks ? 1 : 0);
  if (parts_.count > 0) queue_->launch(parts_);
}

void Effects::run(Levels::Stage stage) {
  task_.stage = stage;
  queue_->launch(task_);
}

void Effects::archive(Archive& archive) {
  const Index quads = Index{levels()} * kChains;
  archive.array("effects", *queue_, task_.effects.first, quads * task_.width);
  archive.array("log_angles", *queue_, task_.log_angle, quads);
}

}  // namespace gpubayes::glm
