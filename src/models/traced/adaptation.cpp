// The constants here are choices, which affect the speed of sampling and not its distribution.
#include "models/traced/adaptation.h"

#include "gpubayes/math/elementary.h"

namespace gpubayes::traced {
namespace {

// The leapfrog is stable on a standard normal up to a step size of 2. The first step size is well
// inside that, and the largest leaves room for a mass matrix that underestimates the scales.
constexpr double kInitialStepSize = 0.25, kMaxStepSize = 4;
// This floor only keeps the step size of a chain that never moves from underflowing.
constexpr double kMinLogStep = -80;

// A fit of the mass matrix needs a few dozen new points.
Index min_window(const CompiledGraph& compiled) {
  constexpr int kManyChains = 16, kShortWindow = 3, kLongWindow = 8;
  return compiled.layout().chains() >= kManyChains ? kShortWindow : kLongWindow;
}

}  // namespace

// The chains have 40% of warm-up to reach the typical set, and the last 20% settles the step size
// on the final mass matrix.
Adaptation::Adaptation(CompiledGraph& compiled, const Dynamics& dynamics, Index warmup,
                       double target, int starts)
    : compiled_(&compiled),
      dynamics_(&dynamics),
      starts_(starts),
      warmup_(warmup),
      shared_from_(warmup * 2 / 5),
      last_fit_(warmup * 4 / 5),
      next_fit_(min_window(compiled)),
      rule_{target, std::log(kMaxStepSize), kMinLogStep},
      chain_log_steps_(compiled.layout().chains(), arma::fill::value(std::log(kInitialStepSize))),
      log_step_(std::log(kInitialStepSize)),
      inverse_mass_(compiled.read(dynamics.current.gradient, 1)) {
  compiled.write(dynamics.step_factor, arma::ones(arma::size(chain_log_steps_)));
  upload_mass();
}

// A trajectory of pi / 2 standard deviations makes a normal's draws independent.
double Adaptation::mean_leapfrog_steps(Index sweep) const {
  // This bounds a sweep's time where the mass matrix fits badly.
  constexpr double kMaxSteps = 700;
  // Early on, a new mass matrix helps more than a long trajectory, so the limit grows from a few.
  constexpr double kInitialMaxSteps = 8, kEarlyGrowth = 120;
  const double limit =
      sweep < shared_from_ ? kInitialMaxSteps + kEarlyGrowth * sweep / shared_from_ : kMaxSteps;
  return std::min(kPi / 2 * inverse_mass_.max_sd / step_size(), limit);
}

void Adaptation::adapt(Index sweep) {
  const Index done = sweep + 1;
  const arma::rowvec ratios = compiled_->read(dynamics_->metropolis_ratio);
  if (done <= shared_from_) {
    adapt_chain_steps(ratios, done == shared_from_);
  } else {
    adapt_shared_step(ratios, sweep);
  }
  if (done > last_fit_) return samples_.clear();
  record_sample(sweep);
  if (done == std::min(next_fit_, last_fit_)) {
    fit_mass(sweep);
    // The windows grow geometrically, so the count of fits is logarithmic in the sweeps.
    next_fit_ = done + std::max(min_window(*compiled_), done / 4);
  }
}

// Chains that start far apart need step sizes that differ by orders of magnitude. So the gain does
// not decay, and a step size that is clearly wrong changes faster than the rule would change it.
void Adaptation::adapt_chain_steps(const arma::rowvec& ratios, bool last) {
  constexpr double kGain = 0.6, kAfterDivergence = -1;
  constexpr double kNearlyCertain = 0.98, kAfterNearlyCertain = 0.3;
  for (arma::uword chain = 0; chain < ratios.n_elem; ++chain) {
    const double accept_prob = std::min(ratios[chain], 1.0);
    const double change = accept_prob == Dynamics::kDivergent ? kAfterDivergence
                          : accept_prob > kNearlyCertain      ? kAfterNearlyCertain
                                                              : rule_.change(accept_prob, kGain);
    chain_log_steps_[chain] = rule_.clamp(chain_log_steps_[chain] + change);
  }
  log_step_ = arma::median(chain_log_steps_);
  if (last) chain_log_steps_.fill(log_step_);
  compiled_->write(dynamics_->step_factor, arma::exp(chain_log_steps_ - log_step_));
}

Index Adaptation::sweeps_since_change(Index sweep) const {
  return sweep - std::max(fitted_at_, shared_from_);
}

void Adaptation::adapt_shared_step(const arma::rowvec& ratios, Index sweep) {
  // The gain restarts with each mass matrix. The offset damps its first values, as t0 does in
  // Hoffman and Gelman's dual averaging, and Robbins-Monro needs a decay in (0.5, 1].
  constexpr double kGain = 0.3, kGainDecay = 0.7;
  constexpr Index kAgeOffset = 10;
  // One sweep of rejections must not collapse the step size.
  constexpr double kMaxDecrease = 0.3;
  const auto age = static_cast<double>(sweeps_since_change(sweep) + kAgeOffset);
  // The nearer the target is to 1, the less the step size affects the acceptance probability.
  const double change = rule_.change(arma::mean(arma::clamp(ratios, 0, 1)), kGain) /
                        (1 - rule_.target) * std::pow(age, -kGainDecay);
  log_step_ = rule_.clamp(log_step_ + std::max(change, -kMaxDecrease));
  raise_target_if_divergent(ratios, sweep);
  // Sampling uses the mean log step size over the last three quarters of the final window.
  if (sweep >= last_fit_ + (warmup_ - last_fit_) / 4) {
    log_step_sum_ += log_step_;
    ++log_step_count_;
  }
  if (sweep + 1 == warmup_ && log_step_count_ > 0) log_step_ = log_step_sum_ / log_step_count_;
}

// Occasional huge errors in the energy show that the posterior has regions much narrower than its
// bulk. This then raises the target acceptance rate once, from 0.8 to 0.96 by default.
void Adaptation::raise_target_if_divergent(const arma::rowvec& ratios, Index sweep) {
  // A trajectory with a lower Metropolis ratio is nearly divergent. One such may be chance.
  constexpr double kLowRatio = 1e-4, kToleratedShare = 1e-3, kMinCount = 2;
  // The step size needs a few sweeps to catch up with a new mass matrix.
  constexpr Index kSettlingSweeps = 5;
  // The step size falls at once, and is then kept from shrinking so far that sampling stalls.
  constexpr double kRejectionDivisor = 5, kLogStepDrop = 0.4, kMaxShrinkage = 3;
  if (target_raised_ || sweep > last_fit_ || sweeps_since_change(sweep) < kSettlingSweeps) return;
  near_divergences_ += static_cast<double>(arma::accu(ratios < kLowRatio));
  const auto trajectories = static_cast<double>((last_fit_ - shared_from_) * ratios.n_elem);
  if (near_divergences_ < std::max(kMinCount, kToleratedShare * trajectories)) return;
  target_raised_ = true;
  rule_.target = 1 - (1 - rule_.target) / kRejectionDivisor;
  rule_.min_log_step = log_step_ - std::log(kMaxShrinkage);
  log_step_ -= kLogStepDrop;
}

// A fit uses the later half of the sweeps so far. Recording at a rate of c / sweep leaves c log(2)
// points there, however long warm-up is.
void Adaptation::record_sample(Index sweep) {
  // More points give a better fit, but the values take memory and go into checkpoints.
  constexpr double kMaxValues = 0x1p20, kMinPoints = 32, kMaxPoints = 1500;
  constexpr double kRate = 1.5;  // It is about 1 / log(2).
  const expr::Layout& layout = compiled_->layout();
  const double size = dynamics_->trial.position.length();
  const double points = std::clamp(kMaxValues / size, kMinPoints, kMaxPoints);
  groups_due_ += kRate * points / static_cast<double>(sweep + 1) / layout.width;
  const int groups = static_cast<int>(std::min<double>(groups_due_, layout.groups));
  if (groups == 0) return;
  groups_due_ -= std::floor(groups_due_);
  samples_.push_back({sweep, compiled_->read(dynamics_->current.position, groups),
                      compiled_->read(dynamics_->current.gradient, groups)});
}

void Adaptation::fit_mass(Index sweep) {
  while (samples_.size() > 1 && samples_.front().sweep < sweep / 2) samples_.pop_front();
  arma::uword count = 0;
  for (const Sample& sample : samples_) count += sample.positions.n_cols;
  if (count == 0) return;
  arma::mat positions(inverse_mass_.scales.n_elem, count), gradients(arma::size(positions));
  for (const Sample& sample : samples_) {
    count -= sample.positions.n_cols;
    positions(0, count, arma::size(sample.positions)) = sample.positions;
    gradients(0, count, arma::size(sample.gradients)) = sample.gradients;
  }
  inverse_mass_.fit(std::move(positions), std::move(gradients));
  upload_mass();
  fitted_at_ = sweep;
}

void Adaptation::upload_mass() {
  compiled_->write_data(dynamics_->scales, inverse_mass_.scales);
  compiled_->write_data(dynamics_->directions.table, inverse_mass_.directions);
  compiled_->write_data(dynamics_->excess_scales, inverse_mass_.excess_scales);
  has_low_rank_ = arma::any(inverse_mass_.excess_scales != 0);
}

bool Adaptation::suspects_stuck_chains(Index sweep) const {
  if (sweep + 1 != shared_from_ / 2 && sweep + 1 != shared_from_) return false;
  return arma::any(far_below_median(compiled_->read(dynamics_->current.log_density),
                                    dynamics_->current.position.length()));
}

void Adaptation::restart_stuck_chains(const StuckChainTest& test) {
  const arma::uvec sources = test.replacements(starts_);
  chain_log_steps_ = chain_log_steps_.cols(sources).eval();
  set_positions(*compiled_, *dynamics_, compiled_->read(dynamics_->current.position).cols(sources));
}

void Adaptation::archive(Archive& archive) {
  archive.number("next_fit", next_fit_);
  archive.number("fitted_at", fitted_at_);
  archive.number("target", rule_.target);
  archive.number("log_step", log_step_);
  archive.number("step_total", log_step_sum_);
  archive.number("step_count", log_step_count_);
  archive.number("least_log_step", rule_.min_log_step);
  archive.number("outliers", near_divergences_);
  archive.number("cautious", target_raised_);
  archive.number("credit", groups_due_);
  archive.number("widest", inverse_mass_.max_sd);
  archive.matrix("scales", inverse_mass_.scales);
  archive.matrix("stretches", inverse_mass_.excess_scales);
  archive.matrix("directions", inverse_mass_.directions);
  if (archive.loading()) upload_mass();
  chain_log_steps_ = compiled_->archive(archive, "log_steps", chain_log_steps_);
  compiled_->archive(archive, "step_factor", dynamics_->step_factor);
  std::size_t count = samples_.size();
  archive.number("samples", count);
  for (std::size_t i = 0; i < count; ++i) {
    Sample& sample = archive.loading() ? samples_.emplace_back() : samples_[i];
    archive.number("sweep", sample.sweep);
    archive.matrix("positions", sample.positions);
    archive.matrix("gradients", sample.gradients);
  }
}

}  // namespace gpubayes::traced
