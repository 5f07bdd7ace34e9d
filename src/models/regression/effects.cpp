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

const PredictorColumns& columns_of(const Model& model, int grouping) {
  return model.predictors[model.groupings[grouping].predictor];
}

}  // namespace

Effects::Effects(const State& state, const DeviceData& data, int index, bool coupled,
                 Likelihood& likelihood, Queue& queue)
    : model_(state.model),
      index_(index),
      coupled_(coupled),
      likelihood_(&likelihood),
      queue_(&queue),
      slice_sums_(queue,
                  count_sums(model_->groupings[index].width,
                             coupled ? columns_of(*model_, index).columns : 0),
                  {data.groupings[index].levels.count()}, data.groupings[index].is_split),
      kernel_{} {
  const GroupingData& indexed = data.groupings[index];
  const int width = indexed.order.width, columns = coupled ? columns_of(*model_, index).columns : 0;
  const Index levels = indexed.levels.items;
  const auto allocate = [&](int vectors, Index items) {
    return ChainVectors{queue.allocate<double>(vectors * items * kChains), items};
  };
  kernel_.slices = indexed.levels;
  kernel_.first_level = indexed.first_level;
  kernel_.all_levels = indexed.all_levels;
  kernel_.width = width;
  kernel_.parameters = allocate(1 + triangle(width) + (coupled ? model_->columns : 0), 1).first;
  kernel_.curvature = queue.allocate<double>(levels * triangle(width));
  kernel_.coupling = {queue.allocate<double>(levels * width * columns + kTile), nullptr, columns};
  kernel_.first_coupled = coupled ? columns_of(*model_, index).first : 0;
  kernel_.effects = likelihood.effects(index);
  kernel_.level_sums = allocate(width + 1, indexed.sum_items);
  kernel_.linear_terms = allocate(width, indexed.sum_items);
  for (ChainVectors* array : {&kernel_.initial, &kernel_.standardised, &kernel_.scratch}) {
    *array = allocate(width, levels);
  }
  kernel_.sums = slice_sums_.sums();
  kernel_.initial_log_density = allocate(1, levels).first;
  kernel_.log_step_size = allocate(1, levels).first;
  kernel_.max_log_step_size = std::log(kPi / 2 / leapfrog_steps(width));
  queue.send(kernel_.log_step_size,
             std::vector<double>(levels * kChains, kernel_.max_log_step_size));
  kernel_.tick = state.device_tick();
}

void Effects::rebuild(const std::vector<double>& weights, int threads) {
  const Grouping& grouping = model_->groupings[index_];
  const int width = grouping.width, columns = kernel_.coupling.columns, rows = model_->rows;
  const int first = kernel_.first_coupled;
  const double* const own_weights = model_->part_of(weights, grouping.predictor);
  std::vector<double> curvature(Index{levels()} * triangle(width));
  std::vector<double> coupling(Index{levels()} * width * columns);
  // Each call multiplies one column of z by one column of x or z.
  parallel_for(
      Index{width} * (columns + width), rows > kMinParallelRows ? threads : 1, [&](Index pair) {
        const int i = static_cast<int>(pair % width), j = static_cast<int>(pair / width) - columns;
        if (j > i) return;
        const double* left = grouping.z + Index{i} * rows;
        const double* right =
            j < 0 ? model_->column(first + j + columns) : grouping.z + Index{j} * rows;
        const double centre = j < 0 ? model_->centre[first + j + columns] : 0;
        std::vector<double> sums(levels());
        for (int row = 0; row < rows; ++row) {
          sums[grouping.level[row] - 1] += own_weights[row] * left[row] * (right[row] - centre);
        }
        for (Index level = 0; level < levels(); ++level) {
          (j < 0 ? coupling[(Index{i} * levels() + level) * columns + j + columns]
                 : curvature[Index{triangle(i) + j} * levels() + level]) = sums[level];
        }
      });
  if (!grouping.is_split) {
    likelihood_->ranks().sum(curvature);
    likelihood_->ranks().sum(coupling);
  }
  queue_->send(kernel_.curvature, curvature);
  queue_->send(kernel_.coupling.doubles, coupling);
}

void Effects::prepare() {
  likelihood_->pass_by_level(index_, RowKernel::kStoreRest | RowKernel::kWorking,
                             kernel_.linear_terms);
}

void Effects::update() {
  kernel_.move = 1 + 2 * index_;
  const int steps = leapfrog_steps(kernel_.width);
  for (int step = 0; step <= steps; ++step) {
    const bool at_an_end = step == 0 || step == steps;
    likelihood_->pass_by_level(index_,
                               RowKernel::kFromRest | (at_an_end ? RowKernel::kLevelLogLiks : 0U),
                               kernel_.level_sums);
    launch(step == 0   ? LevelKernel::kDrawMomentum
           : at_an_end ? LevelKernel::kAcceptReject
                       : LevelKernel::kLeapfrogStep);
  }
}

void Effects::start_transport(bool redraw) {
  kernel_.move = 2 + 2 * index_;
  if (redraw) launch(LevelKernel::kRedraw);
  evaluate(redraw ? LevelKernel::kBackpropagate : LevelKernel::kStartTransport, nullptr);
}

void Effects::evaluate(LevelKernel::Stage stage, const double* change) {
  likelihood_->pass_by_level(
      index_,
      RowKernel::kFromRest | RowKernel::kTotals | (coupled_ ? RowKernel::kWithGradient : 0U),
      kernel_.level_sums, coupled_ ? change : nullptr);
  launch(stage);
  slice_sums_.add_up(count_sums(kernel_.width, kernel_.coupling.columns));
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
