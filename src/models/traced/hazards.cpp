// This is the part of warm-up that chooses between the shared sampler and the local one. Both are
// exact, so a wrong choice shows as slow mixing or divergences. docs/own-sampler.md has the
// measurements behind the thresholds.
#include <algorithm>

#include "models/traced/adaptation.h"

namespace gpubayes::traced {

// Occasional huge errors in the energy show that the posterior has regions narrower than its bulk.
// Smaller shared steps often suffice for those, and cost a GPU far less than local ones. So this
// raises the target acceptance rate once, from 0.8 to 0.96 by default.
void Adaptation::raise_target_if_divergent(const arma::rowvec& ratios, Index sweep) {
  // A trajectory with a lower Metropolis ratio is nearly divergent. One such may be chance.
  constexpr double kLowRatio = 1e-4, kToleratedShare = 1e-3, kMinCount = 2;
  // The step size falls at once, and is then kept from shrinking so far that sampling stalls.
  constexpr double kRejectionDivisor = 5, kLogStepDrop = 0.4, kMaxShrinkage = 3;
  if (target_raised_ || sweep > last_fit_ || !step_has_settled(sweep)) return;
  near_divergences_ += static_cast<double>(arma::accu(ratios < kLowRatio));
  const auto trajectories = static_cast<double>((last_fit_ - shared_from_) * ratios.n_elem);
  if (near_divergences_ < std::max(kMinCount, kToleratedShare * trajectories)) return;
  target_raised_ = true;
  rule_.target = 1 - (1 - rule_.target) / kRejectionDivisor;
  rule_.min_log_step = log_step_ - std::log(kMaxShrinkage);
  log_step_ -= kLogStepDrop;
}

bool Adaptation::has_enough_points(Index sweep) const {
  constexpr Index kEnoughPoints = 1024;  // They show a t with 3 degrees of freedom.
  return (sweep + 1) / 2 * compiled_->layout().chains() >= kEnoughPoints;
}

Hazard Adaptation::find_hazard(const arma::rowvec& ratios, Index sweep) {
  const Index done = sweep + 1;
  const bool judged = done > judged_from_;
  const double size = dynamics_->current.position.length();
  if (judged) mixing_.add(*compiled_, {dynamics_->current.log_density});

  if (step_has_settled(sweep)) {
    // A few divergences may be one chain's bad luck.
    constexpr double kMinCount = 4, kToleratedShare = 3e-4;
    // The best mass matrix leaves a normal an SD of 1 in every direction. With narrow regions, a
    // much larger one means a funnel or a curved ridge.
    constexpr double kMaxSd = 1.75;
    // A gentle curve widens two directions, and a non-centred model's scale only one. It takes many
    // points to tell them apart.
    constexpr double kMaxCurvedSd = 1.42, kMaxSecondSd = 1.25;
    const bool is_curved = has_enough_points(fitted_at_) && inverse_mass_.second_sd > kMaxSecondSd;
    const double max_sd = is_curved ? kMaxCurvedSd : kMaxSd;
    // Trajectories of one length are this long only for the sake of a few places or directions.
    // Early on the mass matrix may yet improve. Even a normal's steps shrink as the fourth root of
    // its dimension, so a large model is allowed more.
    constexpr double kMaxSteps = 64, kMaxEarlySteps = 256, kLargeSize = 100;
    const double allowance = std::pow(std::max(1.0, size / kLargeSize), 0.25);
    if (target_raised_) {
      divergences_ += static_cast<double>(arma::accu(ratios == Dynamics::kDivergent));
      const auto trajectories = static_cast<double>((warmup_ - shared_from_) * ratios.n_elem);
      if (divergences_ >= std::max(kMinCount, kToleratedShare * trajectories) ||
          (judged && inverse_mass_.max_sd > max_sd)) {
        return Hazard::kSharpBends;
      }
    }
    if (mean_leapfrog_steps(sweep) > allowance * (judged ? kMaxSteps : kMaxEarlySteps)) {
      return Hazard::kLongTrajectories;
    }
  }
  if (done != last_fit_) return Hazard::kNone;

  // With d parameters, a new momentum changes the energy by d in mean square. That over the
  // energy's variance is the E-BFMI. It is 1 for a normal, and at least 2 / 3 for a log-concave
  // density. The limit is nearer to that if narrow regions have shown too.
  constexpr double kMinBfmi = 0.45, kMinNarrowBfmi = 0.6, kMinSweeps = 20;
  const bool slow =
      mixing_.sweeps() >= kMinSweeps &&
      size / (size / 2 + mixing_.typical_variance()) < (target_raised_ ? kMinNarrowBfmi : kMinBfmi);
  return slow ? Hazard::kSlowEnergy : Hazard::kNone;
}

// The local sampler splits the steps that are too long, but each split may end an orbit early. So
// it aims at half the given share of rejections.
void Adaptation::change_to_local(Index sweep) {
  local_from_ = sweep + 1;
  rule_.target = 1 - (1 - given_target_) / 2;
  rule_.min_log_step = kMinLogStep;
  chain_log_steps_.fill(log_step_);
  mixing_ = {};
}

// Within one mode a narrow region is a high one, like a funnel's neck. So a chain that is both far
// narrower and far lower than most has strayed into a mode of its own. R-hat will show it.
void Adaptation::find_strays() {
  constexpr double kStepRatio = 16, kStandardDeviations = 6, kMargin = 10;
  const arma::rowvec log_densities = compiled_->read(dynamics_->current.log_density);
  const double normal_sd = std::sqrt(dynamics_->current.position.length() / 2.0);
  const double low = arma::median(log_densities) - kMargin - kStandardDeviations * normal_sd;
  strays_ = arma::conv_to<arma::rowvec>::from(chain_log_steps_ < log_step_ - std::log(kStepRatio) &&
                                              log_densities < low);
}

// One trajectory changes the energy little, so it takes many to cross a funnel or a long ridge. A
// sweep has enough for its draws to be about independent, within a limit on its time.
void Adaptation::choose_repeats() {
  // The jumps of a short warm-up miss the rare long excursions, so the estimate gets a margin.
  // Those into a narrow region are the longest, and show best in the log density.
  constexpr double kMargin = 2.5, kNarrowMargin = 4, kMaxRepeats = 32, kMaxSweepSteps = 1024;
  if (local_from_ == warmup_) return;
  const arma::rowvec steps = compiled_->read(dynamics_->outcome[Outcome::kLocalSteps]);
  const double each = arma::mean(steps) / static_cast<double>(warmup_ - local_from_);
  const double most = std::clamp(kMaxSweepSteps / each, 1.0, kMaxRepeats);
  const bool narrow = hazard_ == Hazard::kSharpBends || hazard_ == Hazard::kSlowEnergy;
  // This is the sum of the autocorrelations at all positive lags, if they decay geometrically.
  const double memory = 2 / mixing_.slowest_jump_ratio(1 - strays_, narrow ? 0 : 1) - 1;
  repeats_ = static_cast<int>(std::min(1 + (narrow ? kNarrowMargin : kMargin) * memory, most));
}

}  // namespace gpubayes::traced
