// The constants here are choices, which affect the speed of sampling and not its distribution.
#include "models/traced/adaptation.h"

#include "gpubayes/math/elementary.h"

namespace gpubayes::traced {
namespace {

// The leapfrog is stable on a standard normal up to a step size of 2. The first step size is well
// inside that, and the largest leaves room for a mass matrix that underestimates the scales.
constexpr double kInitialStepSize = 0.25, kMaxStepSize = 4;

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
      judged_from_(warmup * 3 / 5),
      last_fit_(warmup * 4 / 5),
      next_fit_(min_window(compiled)),
      given_target_(target),
      rule_{target, std::log(kMaxStepSize), kMinLogStep},
      chain_log_steps_(compiled.layout().chains(), arma::fill::value(std::log(kInitialStepSize))),
      log_step_(std::log(kInitialStepSize)),
      strays_(compiled.layout().chains(), arma::fill::zeros),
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
  if (done <= last_fit_ || watching_tails_) record_points(sweep);
  bool fit_due = done == std::min(next_fit_, last_fit_);
  if (is_local()) {
    // Each chain has adapted its own step size, and the median ignores one that has strayed.
    chain_log_steps_ = compiled_->read(dynamics_->outcome[Outcome::kLogStep]);
    log_step_ = arma::median(chain_log_steps_);
    if (done > judged_from_) {
      mixing_.add(*compiled_, {dynamics_->current.log_density, dynamics_->current.position});
    }
  } else if (const arma::rowvec ratios = compiled_->read(dynamics_->outcome[Outcome::kAcceptance]);
             done <= shared_from_) {
    adapt_chain_steps(ratios, done == shared_from_);
  } else {
    adapt_shared_step(ratios, sweep);
    hazard_ = find_hazard(ratios, sweep);
    raise_target_if_divergent(ratios, sweep);
    if (is_local()) change_to_local(sweep);
    fit_due = fit_due || (is_local() && done <= last_fit_);
  }
  average_step(sweep);
  if (is_local() && (fit_due || done == warmup_)) find_strays();
  if (fit_due) {
    fit_mass(sweep);
    // The windows grow geometrically, so the count of fits is logarithmic in the sweeps.
    next_fit_ = done + std::max(min_window(*compiled_), done / 4);
  }
  if (done == last_fit_ || done == warmup_) adapt_to_tails(sweep);
  if (done >= last_fit_ && !watching_tails_) history_.clear();
  if (done < warmup_) return;
  if (is_local()) choose_repeats();
  mixing_ = {};
}

arma::rowvec Adaptation::sampling_log_steps() const {
  return strays_ % chain_log_steps_ + (1 - strays_) * log_step_;
}

// A window ends where the mass matrix or the tuning next changes.
LocalSampler::Window Adaptation::begin_window(Index sweep, Index sweeps) {
  const bool adapting = sweep < warmup_;
  compiled_->write(dynamics_->outcome[Outcome::kLogStep],
                   adapting ? chain_log_steps_ : sampling_log_steps());
  // All chains take their steps together, so a stray's long orbits would hold up the rest.
  constexpr int kStrayDepth = 5;
  compiled_->write(dynamics_->outcome[Outcome::kDepthLimit],
                   walnuts::kMaxDepth + strays_ * (kStrayDepth - walnuts::kMaxDepth));
  const Index end = sweep < last_fit_ ? std::min(next_fit_, last_fit_)
                    : adapting        ? warmup_
                                      : sweeps;
  return {{repeats_, adapting, static_cast<int>(fitted_at_), rule_},
          sweep,
          std::max(end, sweep + 1),
          leapfrog(),
          !jumps_.empty()};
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

// The step size needs a few sweeps to catch up with a new mass matrix.
bool Adaptation::step_has_settled(Index sweep) const {
  constexpr Index kSettlingSweeps = 5;
  return sweeps_since_change(sweep) >= kSettlingSweeps;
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
}

// Sampling uses the mean log step size over the last three quarters of the final window.
void Adaptation::average_step(Index sweep) {
  if (sweep >= last_fit_ + (warmup_ - last_fit_) / 4) {
    log_step_sum_ += log_step_;
    ++log_step_count_;
  }
  if (sweep + 1 == warmup_ && log_step_count_ > 0) log_step_ = log_step_sum_ / log_step_count_;
}

// The equation of the mass matrix holds for a normal's points about any centre, and with any
// weights. The local sampler needs a fit to the bulk alone. So the distance between its chains does
// not count as a scale, and a point in a narrow region counts less, and a stray chain not at all.
void Adaptation::fit_mass(Index sweep) {
  if (history_.empty()) return;
  History::Points points =
      is_local() ? history_.recent(sweep, 1 - strays_) : history_.recent(sweep);
  if (is_local()) inverse_mass_.temper_steep_points(points.positions, points.gradients);
  inverse_mass_.fit(std::move(points.positions), std::move(points.gradients));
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
  archive.number("credit", history_.groups_due);
  archive.number("widest", inverse_mass_.max_sd);
  archive.matrix("scales", inverse_mass_.scales);
  archive.matrix("stretches", inverse_mass_.excess_scales);
  archive.matrix("directions", inverse_mass_.directions);
  if (archive.loading()) upload_mass();
  chain_log_steps_ = compiled_->archive(archive, "log_steps", chain_log_steps_);
  if (is_local()) {
    // The chains' present micro steps belong to sweeps that they have yet to finish.
    compiled_->archive(archive, "step_factor", arma::ones(arma::size(chain_log_steps_)));
  } else {
    compiled_->archive(archive, "step_factor", dynamics_->step_factor);
  }
  history_.archive(archive);
  if (archive.ended()) watching_tails_ = false;
}

void Adaptation::archive_choice(Archive& archive) {
  auto hazard = static_cast<int>(hazard_);
  archive.number("hazard", hazard);
  if (hazard >= static_cast<int>(Hazard::kCount)) Archive::refuse("hazard");
  hazard_ = static_cast<Hazard>(hazard);
  archive.number("late_divergences", divergences_);
  archive.number("watching_tails", watching_tails_);
  archive.number("missed_heavy_tail", missed_heavy_tail_);
  archive.number("local_from", local_from_);
  archive.number("repeats", repeats_);
  if (repeats_ < 1) Archive::refuse("repeats");
  strays_ = compiled_->archive(archive, "strays", strays_);
  if (!arma::all(strays_ == 0 || strays_ == 1)) Archive::refuse("strays");
  mixing_.archive(archive, is_local() ? 1 + inverse_mass_.scales.n_elem : 1);
  if (archive.ended()) return;
  archive.number("second_widest", inverse_mass_.second_sd);
  bool tallying = tally_.has_begun(), jumping = !jumps_.empty(), reaching = !reach_.empty();
  archive.number("tallying", tallying);
  if (tallying) tally_.archive(archive, inverse_mass_.scales.n_elem);
  archive.number("jumping", jumping);
  if (jumping) jumps_.archive(archive, inverse_mass_.scales.n_elem);
  archive.number("reaching", reaching);
  if (reaching) reach_.archive(archive, inverse_mass_.scales.n_elem);
}

}  // namespace gpubayes::traced
