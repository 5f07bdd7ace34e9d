#include "models/regression/effects.h"

#include "base/parallel.h"

namespace gpubayes::regression {
namespace {

// The steps together make a quarter of a period. The energy error grows with the dimension, so a
// wider level takes more of them.
int leapfrog_steps(int width) { return width <= 2 ? 2 : 3; }

int count_sums(int width, int columns) {
  return LevelKernel::kPrecisionGradient + triangle(width) + columns;
}

}  // namespace

Effects::Effects(const Model& model, const DeviceData& data, int index, bool coupled,
                 Likelihood& likelihood, Queue& queue)
    : model_(&model),
      index_(index),
      likelihood_(&likelihood),
      queue_(&queue),
      slice_sums_(queue, count_sums(model.groupings[index].width, coupled ? model.columns : 0),
                  data.groupings[index].levels),
      kernel_{},
      level_sum_kernel_(data.groupings[index].level_sum_kernel),
      part_sum_kernel_(data.groupings[index].part_sum_kernel) {
  const GroupingData& indexed = data.groupings[index];
  const int width = level_sum_kernel_.width, columns = coupled ? model.columns : 0;
  const Index levels = indexed.levels.items;
  const auto allocate = [&](int vectors, Index items) {
    return ChainVectors{queue.allocate<double>(vectors * items * kChains), items};
  };
  kernel_.slices = indexed.levels;
  kernel_.width = width;
  kernel_.parameters = allocate(1 + triangle(width) + columns, 1).first;
  kernel_.curvature = queue.allocate<double>(levels * triangle(width));
  kernel_.coupling = {queue.allocate<double>(levels * width * columns), nullptr, columns};
  kernel_.effects = likelihood.effects(index);
  kernel_.level_sums = level_sum_kernel_.sums = part_sum_kernel_.from = part_sum_kernel_.to =
      allocate(width + 1, indexed.sum_items);
  for (ChainVectors* array : {&kernel_.initial, &kernel_.standardised, &kernel_.scratch}) {
    *array = allocate(width, levels);
  }
  kernel_.sums = slice_sums_.sums();
  kernel_.initial_log_density = allocate(1, levels).first;
  kernel_.log_step_size = allocate(1, levels).first;
  kernel_.max_log_step_size = std::log(kPi / 2 / leapfrog_steps(width));
  queue.send(kernel_.log_step_size,
             std::vector<double>(levels * kChains, kernel_.max_log_step_size));
  level_sum_kernel_.scores = likelihood.scores();
}

void Effects::rebuild(const std::vector<double>& weights, int threads) {
  const Grouping& grouping = model_->groupings[index_];
  const int width = grouping.width, columns = kernel_.coupling.columns, rows = model_->rows;
  std::vector<double> curvature(Index{levels()} * triangle(width));
  std::vector<double> coupling(Index{levels()} * width * columns);
  // Each call multiplies one column of z by one column of x or z.
  parallel_for(
      Index{width} * (columns + width), rows > kMinParallelRows ? threads : 1, [&](Index pair) {
        const int i = static_cast<int>(pair % width), j = static_cast<int>(pair / width) - columns;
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
  queue_->send(kernel_.curvature, curvature);
  queue_->send(kernel_.coupling.doubles, coupling);
}

void Effects::update(const State& state, Adaptation adaptation) {
  send_parameters(state, state.log_aux, state.theta[index_], {});
  kernel_.subsequence = state.level_subsequence(index_, 0);
  kernel_.gain = adaptation.gain;
  kernel_.greedy = adaptation.greedy;
  const int steps = leapfrog_steps(kernel_.width);
  for (int step = 0; step <= steps; ++step) {
    const bool at_an_end = step == 0 || step == steps;
    likelihood_->pass(state.beta, state.log_aux,
                      at_an_end ? Likelihood::kLogLiks : Likelihood::kScores);
    sum_rows(at_an_end);
    launch(step == 0   ? LevelKernel::kDrawMomentum
           : at_an_end ? LevelKernel::kAcceptReject
                       : LevelKernel::kLeapfrogStep);
  }
}

void Effects::start_transport(const State& state, bool redraw) {
  send_parameters(state, state.log_aux, state.theta[index_], {});
  kernel_.subsequence = state.level_subsequence(index_, 1);
  likelihood_->pass(state.beta, state.log_aux, Likelihood::kWorking);
  sum_rows(false);
  launch(redraw ? LevelKernel::kRedrawAndStartTransport : LevelKernel::kStartTransport);
}

std::vector<Covariance> Effects::apply_transport(const State& start, const arma::mat& beta,
                                                 const arma::rowvec& log_aux,
                                                 const arma::mat& theta) {
  const arma::mat change =
      kernel_.coupling.columns > 0 ? arma::mat(beta - start.beta) : arma::mat();
  std::vector<Covariance> covariances = send_parameters(start, log_aux, theta, change);
  launch(LevelKernel::kApplyTransport);
  return covariances;
}

arma::mat Effects::backpropagate() {
  sum_rows(false);
  launch(LevelKernel::kBackpropagate);
  return slice_sums_.totals(count_sums(kernel_.width, kernel_.coupling.columns));
}

void Effects::download(std::vector<double>& values) const {
  values.resize(Index{kernel_.width} * levels() * kChains);
  queue_->download(values.data(), kernel_.effects.first, values.size() * sizeof(double));
}

void Effects::upload(const std::vector<double>& values) {
  queue_->send(kernel_.effects.first, values);
}

std::vector<Covariance> Effects::send_parameters(const State& state, const arma::rowvec& log_aux,
                                                 const arma::mat& theta, const arma::mat& change) {
  arma::mat interleaved(kChains, 1 + triangle(kernel_.width) + change.n_rows, arma::fill::none);
  std::vector<Covariance> covariances;
  covariances.reserve(kChains);
  for (int chain = 0; chain < kChains; ++chain) {
    const arma::mat& precision =
        covariances.emplace_back(blocks(), theta.colptr(chain)).precision();
    interleaved(chain, 0) = state.scale(log_aux[chain]);
    for (int i = 0; i < kernel_.width; ++i) {
      for (int j = 0; j <= i; ++j) interleaved(chain, 1 + triangle(i) + j) = precision(i, j);
    }
  }
  if (!change.is_empty()) interleaved.tail_cols(change.n_rows) = change.t();
  queue_->upload(const_cast<double*>(kernel_.parameters), interleaved.memptr(),
                 interleaved.n_elem * sizeof(double));
  kernel_.key = state.key;
  kernel_.epoch = state.epoch;
  return covariances;
}

void Effects::sum_rows(bool with_log_liks) {
  level_sum_kernel_.log_liks = with_log_liks ? likelihood_->log_liks() : nullptr;
  queue_->launch(level_sum_kernel_);
  part_sum_kernel_.vectors = kernel_.width + (with_log_liks ? 1 : 0);
  if (part_sum_kernel_.count > 0) queue_->launch(part_sum_kernel_);
}

void Effects::launch(LevelKernel::Stage stage) {
  kernel_.stage = stage;
  queue_->launch(kernel_);
}

void Effects::archive(Archive& archive) {
  const Index count = Index{levels()} * kChains;
  archive.array("effects", *queue_, kernel_.effects.first, count * kernel_.width);
  archive.array("log_angles", *queue_, kernel_.log_step_size, count);
}

}  // namespace gpubayes::regression
