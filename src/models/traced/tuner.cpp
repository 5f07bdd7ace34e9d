#include "models/traced/tuner.h"

#include "gpubayes/math/elementary.h"

namespace gpubayes::hmc {
namespace {

constexpr double kFirstStep = 0.25, kLongestStep = 4;

// Enough sweeps for a few dozen points.
Index shortest_window(const Machine& machine) { return machine.layout().chains() >= 16 ? 3 : 8; }

}  // namespace

Tuner::Tuner(Machine& machine, const Dynamics& dynamics, Index warmup, double target, int starts)
    : machine_(&machine),
      dynamics_(&dynamics),
      warmup_(warmup),
      shared_from_(warmup * 2 / 5),
      last_fit_(warmup * 4 / 5),
      next_fit_(shortest_window(machine)),
      target_(target),
      starts_(starts),
      metric_(machine.read(dynamics.current.gradient, 1)),
      log_steps_(machine.layout().chains(), arma::fill::value(std::log(kFirstStep))),
      log_step_(std::log(kFirstStep)) {
  machine.write(dynamics.step_factor, arma::ones(arma::size(log_steps_)));
  send_metric();
}

// A quarter turn makes a normal's draws independent. Early on, a new metric helps more than a
// long trajectory.
double Tuner::steps(Index sweep) const {
  constexpr double kMostSteps = 700;
  const double most = sweep < shared_from_ ? 8 + 120.0 * sweep / shared_from_ : kMostSteps;
  return std::min(kPi / 2 * metric_.widest / step(), most);
}

void Tuner::learn(Index sweep) {
  const Index done = sweep + 1;
  const arma::rowvec chances = machine_->read(dynamics_->chance);
  if (done <= shared_from_) {
    learn_own_steps(chances, done == shared_from_);
  } else {
    learn_shared_step(chances, sweep);
  }
  if (done > last_fit_) return samples_.clear();
  record(sweep);
  if (done == std::min(next_fit_, last_fit_)) {
    refit(sweep);
    next_fit_ = done + std::max(shortest_window(*machine_), done / 4);
  }
}

// Chains that start far apart need steps that differ by orders of magnitude.
void Tuner::learn_own_steps(const arma::rowvec& chances, bool last) {
  for (arma::uword chain = 0; chain < chances.n_elem; ++chain) {
    const double chance = std::min(chances[chain], 1.0);
    const double change = chance < 0 ? -1 : chance > 0.98 ? 0.3 : 0.6 * (chance - target_);
    log_steps_[chain] =
        std::clamp(log_steps_[chain] + change, least_log_step_, std::log(kLongestStep));
  }
  log_step_ = arma::median(log_steps_);
  if (last) log_steps_.fill(log_step_);
  machine_->write(dynamics_->step_factor, arma::exp(log_steps_ - log_step_));
}

// Now and then a huge error in the energy shows that the posterior has parts much narrower than its
// bulk. The sampler then aims at a fifth of the refusals, with steps down to a third as long.
void Tuner::heed_outliers(const arma::rowvec& chances, Index sweep) {
  constexpr double kOutlier = 1e-4, kMostOutliers = 1e-3;
  constexpr Index kSettling = 5;
  if (cautious_ || sweep > last_fit_ || sweep < std::max(fitted_at_, shared_from_) + kSettling) {
    return;
  }
  outliers_ += static_cast<double>(arma::accu(chances < kOutlier));
  const auto trajectories = static_cast<double>((last_fit_ - shared_from_) * chances.n_elem);
  if (outliers_ < 2 || outliers_ < kMostOutliers * trajectories) return;
  cautious_ = true;
  target_ = 1 - (1 - target_) / 5;
  least_log_step_ = log_step_ - std::log(3.0);
  log_step_ -= 0.4;
}

// The mean of the last steps is kept.
void Tuner::learn_shared_step(const arma::rowvec& chances, Index sweep) {
  const double error = arma::mean(arma::clamp(chances, 0, 1)) - target_;
  const auto age = static_cast<double>(sweep - std::max(fitted_at_, shared_from_) + 10);
  // The nearer the target is to 1, the less a longer step changes the acceptance.
  log_step_ += std::max(error * 0.3 / (1 - target_) * std::pow(age, -0.7), -0.3);
  log_step_ = std::clamp(log_step_, least_log_step_, std::log(kLongestStep));
  heed_outliers(chances, sweep);
  if (sweep >= last_fit_ + (warmup_ - last_fit_) / 4) {
    step_total_ += log_step_;
    ++step_count_;
  }
  if (sweep + 1 == warmup_ && step_count_ > 0) log_step_ = step_total_ / step_count_;
}

// A fit uses the later half of the sweeps so far, so their points are thinned as time goes on.
void Tuner::record(Index sweep) {
  const graph::Layout& layout = machine_->layout();
  const double size = dynamics_->trial.position.length();
  const double wanted = std::clamp(0x1p20 / size, 32.0, 1500.0);
  credit_ += 1.5 * wanted / static_cast<double>(sweep + 1) / layout.width;
  const int groups = static_cast<int>(std::min<double>(credit_, layout.groups));
  if (groups == 0) return;
  credit_ -= std::floor(credit_);
  samples_.push_back({sweep, machine_->read(dynamics_->current.position, groups),
                      machine_->read(dynamics_->current.gradient, groups)});
}

void Tuner::refit(Index sweep) {
  while (samples_.size() > 1 && samples_.front().sweep < sweep / 2) samples_.pop_front();
  arma::uword count = 0;
  for (const Sample& sample : samples_) count += sample.positions.n_cols;
  if (count == 0) return;
  arma::mat positions(metric_.scales.n_elem, count), gradients(arma::size(positions));
  for (const Sample& sample : samples_) {
    count -= sample.positions.n_cols;
    positions(0, count, arma::size(sample.positions)) = sample.positions;
    gradients(0, count, arma::size(sample.gradients)) = sample.gradients;
  }
  metric_.fit(std::move(positions), std::move(gradients));
  send_metric();
  fitted_at_ = sweep;
}

void Tuner::send_metric() {
  machine_->write_data(dynamics_->scales, metric_.scales);
  machine_->write_data(dynamics_->directions.table, metric_.directions);
  machine_->write_data(dynamics_->stretches, metric_.stretches);
  tilted_ = metric_.tilted();
}

bool Tuner::suspects_stuck_chains(Index sweep) const {
  if (sweep + 1 != shared_from_ / 2 && sweep + 1 != shared_from_) return false;
  return arma::any(far_below_median(machine_->read(dynamics_->current.log_density),
                                    dynamics_->current.position.length()));
}

void Tuner::restart_stuck_chains(const MassSurvey& survey) {
  const arma::uvec others = survey.replacements(starts_);
  log_steps_ = log_steps_.cols(others).eval();
  put_chains(*machine_, *dynamics_, machine_->read(dynamics_->current.position).cols(others));
}

void Tuner::archive(Archive& archive) {
  archive.number("next_fit", next_fit_);
  archive.number("fitted_at", fitted_at_);
  archive.number("target", target_);
  archive.number("log_step", log_step_);
  archive.number("step_total", step_total_);
  archive.number("step_count", step_count_);
  archive.number("least_log_step", least_log_step_);
  archive.number("outliers", outliers_);
  archive.number("cautious", cautious_);
  archive.number("credit", credit_);
  archive.number("widest", metric_.widest);
  archive.matrix("scales", metric_.scales);
  archive.matrix("stretches", metric_.stretches);
  archive.matrix("directions", metric_.directions);
  if (archive.loading()) send_metric();
  log_steps_ = machine_->archive(archive, "log_steps", log_steps_);
  machine_->archive(archive, "step_factor", dynamics_->step_factor);
  std::size_t count = samples_.size();
  archive.number("samples", count);
  for (std::size_t i = 0; i < count; ++i) {
    Sample& sample = archive.loading() ? samples_.emplace_back() : samples_[i];
    archive.number("sweep", sample.sweep);
    archive.matrix("positions", sample.positions);
    archive.matrix("gradients", sample.gradients);
  }
}

}  // namespace gpubayes::hmc
