#include "models/regression/hamiltonian.h"

namespace gpubayes::regression {

void HamiltonianMove::move(Point& point, const Density& density, const MassMatrix& mass,
                           std::vector<Stream<double>>& streams, Adaptation adaptation) {
  // A trajectory of a quarter of the period gives independent draws from a standard normal.
  constexpr double kQuarterPeriod = kPi / 2;
  // This bounds the cost of a transition on a target that needs tiny steps.
  constexpr int kMaxSteps = 24;
  // The target is near Stan's 0.8; a higher one trades rejections for leapfrog steps. The floor
  // lets the step size recover soon from a run of rejections.
  constexpr double kTargetAcceptProb = 0.85, kMinLogStep = -12;
  const StepSizeRule rule{kTargetAcceptProb, std::log(kQuarterPeriod), kMinLogStep};

  // The more steps a target needs, the less normal it is, and the more it gains from a longer
  // trajectory, up to half a period. The number of steps is rounded at random, so that the
  // acceptance probability changes smoothly with the step size.
  const double steps_per_quarter = kQuarterPeriod / std::exp(log_step_size_);
  const double quarters = std::clamp(std::sqrt(steps_per_quarter / 2), 1.0, 2.0);
  const double rounded = std::floor(steps_per_quarter * quarters + streams[0].uniforms().first);
  const int steps = static_cast<int>(std::min<double>(rounded, kMaxSteps));

  Trajectory trajectory;
  trajectory.begin(mass, streams.data(), kQuarterPeriod * quarters / rounded, steps,
                   point.log_density, point.gradient);
  Point next = point;
  for (int step = 0; step < steps; ++step) {
    next.position += trajectory.drift(mass);
    density(next);
    trajectory.kick(mass, next.gradient);
  }
  const arma::rowvec log_ratio = trajectory.log_ratio(mass, next.log_density);

  double mean_accept_prob = 0;
  for (int chain = 0; chain < kChains; ++chain) {
    const bool improved = adaptation.greedy && std::isfinite(log_ratio[chain]) &&
                          next.log_density[chain] > point.log_density[chain];
    const double accept_prob = improved ? 1 : acceptance_probability(log_ratio[chain]);
    mean_accept_prob += accept_prob / kChains;
    if (trajectory.accepts(chain, accept_prob)) point.copy_chain(next, chain);
  }
  // A mean of four chains has half the noise of one, so it takes twice the gain.
  log_step_size_ = rule.update(log_step_size_, mean_accept_prob, 2 * adaptation.gain);
}

}  // namespace gpubayes::regression
