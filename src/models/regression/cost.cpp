#include "models/regression/cost.h"

#include "models/regression/level_index.h"

namespace gpubayes::regression {
namespace {

// These return the typical number of passes over the rows when each move is made once.
double count_host_passes(const Model& model) {
  constexpr double kCoefficientPasses = 2, kShrinkagePasses = 8, kCodedFactorPasses = 7;
  if (model.factor) return kCodedFactorPasses;
  const double smooth_passes =
      model.smooths.empty() ? 0 : 2 + static_cast<double>(model.smooths.size());
  return kCoefficientPasses + smooth_passes + (model.has_local_scales() ? kShrinkagePasses : 0);
}

double count_passes(const Model& model) {
  constexpr double kGroupingPasses = 7;
  return count_host_passes(model) + kGroupingPasses * static_cast<double>(model.groupings.size());
}

// A row takes a nanosecond for each column, and more for its family's formula.
double pass_seconds(const Model& model, double rows) {
  constexpr int kFamilyNanoseconds = 15;
  const int formulas = model.family.plain ? 1 : 1 + model.family.predictors;
  return 1e-9 * rows * (kFamilyNanoseconds * formulas + model.columns);
}

}  // namespace

double repetition_seconds(const Model& model) {
  const double rank = std::min<double>(model.all_rows, model.columns);
  double seconds = count_passes(model) * pass_seconds(model, model.all_rows);
  if (model.has_local_scales() || model.high_dimensional()) {
    // Each coefficient has a local scale to move, and each chain factorises its own mass matrix.
    constexpr double kLocalScaleSeconds = 10e-6;
    seconds += model.columns * (kLocalScaleSeconds + 1e-9 * rank * rank);
  }
  // Each chain factorises the basis coefficients' precision for its mass matrix, and for each
  // smooth.
  double basis = 0;
  for (const Smooth& smooth : model.smooths) basis += smooth.columns;
  const auto smooths = static_cast<double>(model.smooths.size());
  if (smooths > 0) seconds += (1 + smooths) * (50e-6 + 4e-9 * basis * basis * basis);
  // The host proposes and tests each level of a coded factor in every chain.
  constexpr double kLevelSeconds = 1e-6;
  if (model.factor) seconds += kLevelSeconds * model.factor->levels;
  // Each column of a term adds Metropolis steps and lengthens the transport move's trajectory, and
  // each of those steps factorises a matrix for every level.
  for (const Grouping& grouping : model.groupings) {
    const double width = grouping.width;
    seconds += 3e-9 * grouping.all_levels * width * width * width * (20 + width);
  }
  return seconds;
}

Placement place_model(const Model& model, Schedule schedule, const Settings& settings) {
  const double rows = model.rows, columns = model.columns;
  const auto chain_groups = static_cast<double>(divide_up(schedule.chains, kChains));
  // choose_sampler_device() assumes a latency for each sweep. On a GPU, one factor's moves have
  // about that latency, for all chain groups together. So do four passes that the host waits for.
  constexpr double kWaitsPerSweep = 4;
  double host_passes = count_host_passes(model);
  if (model.transports_coefficients() && !model.has_local_scales() && !model.factor)
    host_passes = 0;
  // Ranks wait about twice for every pass, to add up their sums.
  if (settings.ranks.is_shared()) host_passes = 2 * count_passes(model);
  const double waits = chain_groups * host_passes;
  const double moves = std::max<double>(model.groupings.size(), model.transports_coefficients());
  const double latencies = moves + waits / kWaitsPerSweep;
  const double seconds = chain_groups * count_passes(model) * pass_seconds(model, rows);
  Settings arithmetic = settings;
  arithmetic.precision = Precision::kDouble;  // Single precision only affects storage.
  const Device device =
      choose_sampler_device(seconds / latencies, rows * kChains,
                            static_cast<double>(schedule.sweeps()) * latencies, arithmetic);

  // These count doubles. Each chain group has its own matrices and its own arrays over rows and
  // levels, and all chain groups share the data.
  const double single = settings.precision == Precision::kSingle ? 0.5 : 1;
  const double predictors = model.family.predictors;
  const double stored_columns = model.family.categorical ? columns / predictors : columns;
  const double slice_rows = std::min(slice_capacity(model.family.predictors) - kTile, kBlockItems);
  double on_host =
      16 * columns * std::min(model.all_rows * predictors, columns) + 4 * rows * predictors;
  // A factor's slices may be little more than half full.
  const double sums = columns + RowKernel::first_gradient(model.family);
  double per_group = rows * (10 * predictors + 2 * sums * kChains / slice_rows);
  double shared = rows * (single * stored_columns + 2 + predictors);
  const auto indexed_rows = [&](double width) { return rows * (2.25 * width + 4.5); };
  for (const Grouping& grouping : model.groupings) {
    const double width = grouping.width, effects = grouping.levels * width;
    const double moved =
        (model.transports_coefficients() ? columns : 0) + grouping.prior.parameters;
    on_host += effects * (columns + 16) + 4 * moved * moved;
    // This allows for a move of the factor as a parent, and for a mass matrix and its transpose.
    per_group += effects * (columns + width + 32) + 45.0 * grouping.levels + 2 * moved * moved;
    shared += indexed_rows(width);
  }
  if (const auto& factor = model.factor) {
    on_host += factor->levels * (6 * columns + 100);
    per_group += 6.0 * kChains * factor->levels;
    shared += indexed_rows(factor->width());
  }
  return {
      device, 8 * chain_groups * on_host, 8 * (shared + chain_groups * per_group),
      std::string("Use fewer ") + (chain_groups > 1 ? "`chains`, " : "") + "rows or predictors."};
}

}  // namespace gpubayes::regression
