#include "models/regression/model.h"

#include "base/error.h"
#include "base/parallel.h"
#include "mcmc/build.h"
#include "models/regression/kernels/families.h"

namespace gpubayes::glm {

Family Family::named(const std::string& name) {
  Family found{-1, false, false, 0, nullptr};
  for (int index = 0; index < Families::kCount; ++index) {
    Families::with(index, [&](auto functor) {
      using Functor = decltype(functor);
      if (name != Functor::kName) return;
      found = {index, Functor::kHasAux, Functor::kQuadratic, Functor::kScalePower,
               [](double y, double log_aux) {
                 return Functor::shared(y, {exp(log_aux), log_aux});
               }};
    });
  }
  if (found.index < 0) throw Error("There is no family \"" + name + "\".");
  return found;
}

bool Model::any_prior(Prior::Kind kind) const {
  return std::any_of(coefficient_priors.begin(), coefficient_priors.end(),
                     [&](const Prior& prior) { return prior.kind == kind; });
}

bool Model::has_local_scales() const {
  return (any_prior(Prior::kStudentT) && !marginal_t) || any_prior(Prior::kLaplace) ||
         any_prior(Prior::kHorseshoe);
}

bool Model::has_free_slab() const {
  return horseshoe.global_scale > 0 && horseshoe.slab_df < infinity<double>();
}

bool Model::crowded() const {
  constexpr int kFew = 8;
  // A gaussian model's rows may have been reduced, so its weights count them.
  const double observations = family.quadratic ? tally_weights[0] : rows;
  return columns > rows || (columns > kFew && 4.0 * columns > observations);
}

double Model::passes() const {
  return 2 + (has_local_scales() ? 8 : 0) + 7 * static_cast<double>(groupings.size());
}

double Model::round_seconds() const {
  const double rank = std::min(rows, columns);
  double seconds = passes() * pass_seconds();
  if (has_local_scales() || crowded()) seconds += columns * (10e-6 + 1e-9 * rank * rank);
  // Each column of a term adds strides and lengthens the transport's path, and each of their steps
  // factorises a matrix for every level.
  for (const Grouping& grouping : groupings) {
    const double width = grouping.width;
    seconds += 3e-9 * grouping.levels * width * width * width * (20 + width);
  }
  return seconds;
}

Placement place(const Model& model, Schedule schedule, const Settings& settings) {
  const double rows = model.rows, columns = model.columns;
  const auto quartets = static_cast<double>(divide_up(schedule.chains, kChains));
  // On a GPU, four passes wait about as long as place_sampler() allows for a sweep.
  const double sweeps = static_cast<double>(schedule.sweeps()) * quartets * model.passes() / 4;
  Settings arithmetic = settings;
  arithmetic.precision = Precision::kDouble;  // single only stores the model matrix in float
  const Device device = place_sampler(4 * model.pass_seconds(), rows * kChains, sweeps, arithmetic);

  // Doubles: each quartet's matrices, rows and levels, and the design that the quartets share.
  const double single = settings.precision == Precision::kSingle ? 0.5 : 1;
  double host = 16 * columns * std::min(rows, columns) + 4 * rows;
  double own = 16 * rows, shared = rows * (single * columns + 3);
  for (const Grouping& grouping : model.groupings) {
    const double effects = static_cast<double>(grouping.levels) * grouping.width;
    host += effects * (columns + 16);
    own += effects * (columns + grouping.width + 28);
    shared += rows * (2 * grouping.width + 1);
  }
  return {device, 8 * quartets * host, 8 * (shared + quartets * own),
          std::string("Use fewer ") + (quartets > 1 ? "`chains`, " : "") + "rows or predictors."};
}

}  // namespace gpubayes::glm
