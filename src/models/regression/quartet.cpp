#include "models/regression/quartet.h"

namespace gpubayes::glm {

Quartet::Quartet(const Model& model, const Data& data, const Shifts& shifts, Queue& queue,
                 Index warmup, int threads, U64 key, U64 number)
    : shifts_(&shifts),
      warmup_(warmup, kChains),
      pace_(model, warmup),
      warmup_sweeps_(warmup),
      threads_(threads),
      state_(model, key, number << 48),
      likelihood_(model, data, queue),
      host_effects_(model.groupings.size()) {
  const int groupings = static_cast<int>(model.groupings.size());
  // A transport move's mass is fixed, so it suits neither of these.
  const bool carried = groupings > 0 && !model.crowded() && !model.any_prior(Prior::kHorseshoe);
  for (int g = 0; g < groupings; ++g) {
    effects_.emplace_back(model, data, g, carried, likelihood_, queue);
    transports_.emplace_back(state_, likelihood_, &effects_.back(), carried);
  }
  if (groupings == 0 && model.family.has_aux) {
    transports_.emplace_back(state_, likelihood_, nullptr, false);
  }
  if (model.columns > 0 && (!carried || model.has_local_scales())) {
    coefficients_.emplace(state_, likelihood_, threads);
  }
  if (model.has_local_scales()) {
    shrinkage_.emplace(state_, likelihood_, coefficients_->curvature(), threads);
  }
}

void Quartet::sweep(Index number) {
  // The first sweeps are steps of Newton's method, with noise. So are later ones while a scale is
  // still changing fast.
  constexpr Index kNewtonSweeps = 4, kClimbingSweeps = 40;
  constexpr double kLargeChange = 0.3;
  const Warmup::Tasks tasks = warmup_.at(number);
  const Phase phase{tasks.gain, number < std::min(kClimbingSweeps, warmup_sweeps_ / 4)};
  adapting_ = tasks.adapting;
  state_.begin_sweep(static_cast<U32>(number));
  const auto unsettled = [&] {
    return number < kNewtonSweeps ||
           arma::abs(arma::mean(state_.log_scales(), 1) - built_scales_).max() > kLargeChange;
  };
  if (!built_ || tasks.rebuild || (phase.climbing && unsettled())) {
    rebuild(phase.climbing);
    last_hessian_ = number;
  } else if (tasks.measure) {
    measure(number, phase.climbing);
  }

  for (int round = 0; round < pace_.rounds(); ++round) {
    state_.round = round;
    move(phase);
  }
  pace_.watch(number, state_);
}

void Quartet::move(Phase phase) {
  if (coefficients_) coefficients_->move(phase);
  if (shrinkage_) shrinkage_->move(phase);
  for (std::size_t g = 0; g < transports_.size(); ++g) {
    // A gaussian model's effects are drawn exactly, as the transport move begins.
    if (g < effects_.size() && !state_.model->family.quadratic) effects_[g].update(state_, phase);
    transports_[g].move(phase);
  }
  for (Effects& effects : effects_) effects.download(host_effects_[effects.index()]);
  const auto upload = [this](const HostEffects& values) {
    for (Effects& effects : effects_) effects.upload(values[effects.index()]);
  };
  if (pace_.cheap() && !state_.model->family.has_aux) {
    stretch_.move(state_, host_effects_, likelihood_, upload, phase);
  }
  shifts_->move(state_, host_effects_);
  upload(host_effects_);
}

// Hessians take at most about as many passes as the sweeps between them.
void Quartet::measure(Index number, bool climbing) {
  likelihood_.measure(state_.beta, state_.log_aux);
  if (climbing || transports_.empty()) return;
  if (static_cast<Index>(transports_[0].size()) > 4 * (number - last_hessian_)) return;
  for (Transport& transport : transports_) transport.measure(false);
  last_hessian_ = number;
}

void Quartet::rebuild(bool climbing) {
  std::vector<double> weights;
  if (!built_ || !state_.model->family.quadratic) {
    likelihood_.measure(state_.beta, state_.log_aux);
    weights = likelihood_.freeze();
    for (Effects& effects : effects_) effects.rebuild(weights, threads_);
  }
  if (coefficients_) coefficients_->rebuild(weights);
  for (Transport& transport : transports_) {
    transport.measure(climbing);
    transport.rebuild();
  }
  built_ = true;
  built_scales_ = arma::mean(state_.log_scales(), 1);
}

void Quartet::archive(Archive& archive) {
  archive.number("adapting", adapting_);
  archive.number("built", built_);
  archive.number("last_hessian", last_hessian_);
  archive.matrix("built_scales", built_scales_);
  state_.archive(archive);
  pace_.archive(archive);
  const std::vector<double> weights =
      likelihood_.archive(archive, adapting_, !effects_.empty() || shrinkage_);
  for (Effects& effects : effects_) {
    effects.archive(archive);
    if (archive.loading()) effects.rebuild(weights, threads_);
  }
  for (Transport& transport : transports_) transport.archive(archive);
  if (coefficients_) coefficients_->archive(archive);
  if (shrinkage_) shrinkage_->archive(archive);
  stretch_.archive(archive);
}

}  // namespace gpubayes::glm
