#include "models/regression/chain_group.h"

namespace gpubayes::regression {

ChainGroup::ChainGroup(const Model& model, const DeviceData& data, const Translations& translations,
                       Queue& queue, Schedule schedule, U64 key, int number)
    : queue_(&queue),
      warmup_(schedule.warmup, kChains),
      repeat_tuner_(schedule.warmup, RepeatTuner::affordable(model)),
      warmup_sweeps_(schedule.warmup),
      chains_(std::min(schedule.chains - number * kChains, kChains)),
      threads_(queue.settings().threads),
      state_(model, data, queue, key, static_cast<U64>(number) << 48),
      likelihood_(model, data, queue),
      translations_(translations, state_, data, likelihood_, queue) {
  const int groupings = static_cast<int>(model.groupings.size());
  const bool transports_coefficients = model.transports_coefficients();
  for (int g = 0; g < groupings; ++g) {
    effects_.emplace_back(state_, data, g, transports_coefficients, likelihood_, queue);
    transports_.emplace_back(state_, likelihood_, &effects_.back(), transports_coefficients, queue);
    summaries_.emplace_back(model.groupings[g], likelihood_.effects(g), chains_, queue);
  }
  if (groupings == 0 && (model.family.auxiliaries > 0 || transports_coefficients)) {
    transports_.emplace_back(state_, likelihood_, nullptr, transports_coefficients, queue);
  }
  if (model.factor) {
    factor_ = std::make_unique<CodedFactorMoves>(state_, data, likelihood_, queue);
  } else if (model.columns > 0 && (!transports_coefficients || model.has_local_scales())) {
    coefficients_.emplace(state_, likelihood_, threads_);
  }
  if (model.has_local_scales()) {
    shrinkage_.emplace(state_, likelihood_, coefficients_->curvature(), threads_);
  }
  if (!model.smooths.empty()) {
    smooths_.emplace(state_, likelihood_, threads_);
  }
  const Family& family = model.family;
  if (!family.plain && transports_coefficients) {
    stretch_tuner_.emplace(schedule.warmup / 2, RepeatTuner::kMaxRepetitions);
  }
  if (RepeatTuner::cheap(model) && family.plain && !family.quadratic && family.auxiliaries == 0) {
    scale_move_.emplace(state_, data, likelihood_, queue);
  }
  if (!scale_move_ && translations.aliased.empty() && translations.nestings.empty()) return;
  last_moves_ = queue.record([&] {
    if (scale_move_) scale_move_->launch();
    translations_.launch();
  });
}

void ChainGroup::start_sweep(Index number) {
  // The first sweeps rebuild the mass matrices every time, which makes them noisy Newton steps. A
  // few such steps reach the bulk of a log-concave posterior.
  constexpr Index kNewtonSweeps = 4;
  // Greedy warm-up lasts this long, or a quarter of warm-up if that is less.
  constexpr Index kGreedySweeps = 40;
  // In greedy warm-up, the mass matrices are also rebuilt when a log scale has moved this far,
  // which nearly doubles or halves a variance.
  constexpr double kLargeChange = 0.3;
  const Warmup::Tasks tasks = warmup_.at(number);
  const Adaptation adaptation{tasks.gain, number < std::min(kGreedySweeps, warmup_sweeps_ / 4)};
  adapting_ = tasks.adapting;
  state_.begin_sweep(static_cast<U32>(number));
  const auto scales_changing = [&] {
    return number < kNewtonSweeps ||
           arma::abs(arma::mean(state_.log_scales(), 1) - built_scales_).max() > kLargeChange;
  };
  if (!built_ || tasks.rebuild || (adaptation.greedy && scales_changing())) {
    rebuild_mass_matrices(adaptation.greedy);
    last_hessian_ = number;
  } else if (tasks.measure) {
    accumulate_curvature(number, adaptation.greedy);
  }

  for (int repetition = 0; repetition < repeat_tuner_.repetitions(); ++repetition) {
    state_.repetition = repetition;
    make_moves(adaptation);
  }
}

void ChainGroup::finish_sweep(Index number) {
  if (likelihood_.ranks().is_shared()) {
    state_.download();
    likelihood_.ranks().require_agreement(arma::accu(state_.beta) +
                                          arma::accu(state_.log_scales()));
  }
  if (!adapting_) return;
  state_.download();
  for (TransportMove& transport : transports_) transport.adapt(warmup_.at(number).gain);
  repeat_tuner_.observe(number, state_);
  if (stretch_tuner_) stretch_tuner_->observe(number, state_);
}

// A mixture's posterior can be far wider than its curvature says. Trajectories that are n times as
// long then do nearly the work of n^2 repetitions. The second quarter of warm-up finds how many
// repetitions would be needed.
int ChainGroup::stretch() const {
  // Beyond this, the effects are what mixes slowest.
  constexpr int kMaxStretch = 3;
  const int repetitions = stretch_tuner_ ? stretch_tuner_->repetitions() : 1;
  return std::min(static_cast<int>(std::ceil(std::sqrt(std::max(repetitions - 1, 1)))),
                  kMaxStretch);
}

void ChainGroup::make_moves(Adaptation adaptation) {
  if (factor_) {
    state_.download();
    factor_->move(adaptation);
    state_.upload();
  }
  if (coefficients_) {
    state_.download();
    coefficients_->move(adaptation);
    if (shrinkage_) shrinkage_->move(adaptation);
    if (smooths_) smooths_->move(*coefficients_->smooth_space(), adaptation);
    state_.upload();
  }
  for (TransportMove& transport : transports_) transport.move(adaptation, stretch());
  if (last_moves_.steps.empty()) return;
  state_.tick(adaptation);
  queue_->replay(last_moves_);
}

void ChainGroup::summarise() {
  for (EffectSummary& summary : summaries_) summary.add(summarised_draws_ == 0);
  summarised_draws_ += chains_;
}

// A Hessian takes one pass for each dimension, and a sweep takes at least kPassesPerSweep. So
// Hessians are skipped as needed to cost no more than the sweeps between them.
void ChainGroup::accumulate_curvature(Index number, bool greedy) {
  constexpr Index kPassesPerSweep = 4;
  likelihood_.accumulate_curvature(state_.beta, state_.all_log_aux);
  if (greedy || transports_.empty()) return;
  if (static_cast<Index>(transports_[0].size()) > kPassesPerSweep * (number - last_hessian_)) {
    return;
  }
  for (TransportMove& transport : transports_) transport.accumulate_curvature(false);
  last_hessian_ = number;
}

void ChainGroup::rebuild_mass_matrices(bool greedy) {
  std::vector<double> weights;
  if (!built_ || !state_.model->family.quadratic) {
    likelihood_.accumulate_curvature(state_.beta, state_.all_log_aux);
    weights = likelihood_.adopt_approximation();
    adopt_weights(weights);
  }
  if (factor_) factor_->rebuild();
  if (coefficients_) coefficients_->rebuild(weights);
  for (TransportMove& transport : transports_) {
    transport.accumulate_curvature(greedy);
    transport.rebuild();
  }
  built_ = true;
  built_scales_ = arma::mean(state_.log_scales(), 1);
}

void ChainGroup::adopt_weights(const std::vector<double>& weights) {
  for (Effects& effects : effects_) effects.rebuild(weights, threads_);
  translations_.rebuild(weights);
  if (factor_) factor_->adopt_weights(weights);
}

void ChainGroup::archive(Archive& archive) {
  state_.download();
  archive.number("adapting", adapting_);
  archive.number("built", built_);
  archive.number("last_hessian", last_hessian_);
  archive.matrix("built_scales", built_scales_);
  state_.archive(archive);
  repeat_tuner_.archive(archive);
  if (stretch_tuner_) stretch_tuner_->archive(archive);
  const std::vector<double> weights = likelihood_.archive(
      archive, adapting_, !effects_.empty() || shrinkage_ || smooths_ || factor_);
  for (Effects& effects : effects_) effects.archive(archive);
  if (archive.loading()) adopt_weights(weights);
  for (TransportMove& transport : transports_) transport.archive(archive);
  if (factor_) factor_->archive(archive);
  if (coefficients_) coefficients_->archive(archive);
  if (shrinkage_) shrinkage_->archive(archive);
  archive.number("log_stretch", *state_.on_host(state_.layout.log_scale_step));
  if (archive.loading()) state_.upload();
}

void ChainGroup::archive_summaries(Archive& archive) {
  archive.number("tallied", summarised_draws_);
  if (summarised_draws_ == 0) return;
  for (EffectSummary& summary : summaries_) summary.archive(archive);
}

}  // namespace gpubayes::regression
