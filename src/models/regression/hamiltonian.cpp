#include "models/regression/hamiltonian.h"

#include "mcmc/leapfrog.h"

namespace gpubayes::regression {
namespace {

constexpr double kQuarterTurn = kPi / 2;  // makes a standard normal's draws independent
constexpr double kTargetAcceptance = 0.85;
constexpr int kMostSteps = 24;

}  // namespace

void Hamiltonian::move(Point& point, const Density& density, const MassMatrix& mass,
                       std::vector<Stream<double>>& streams, Adaptation adaptation) {
  // The count is rounded at random, so that acceptance changes smoothly with the angle. The more
  // steps a target needs, the less normal it is, and the more it gains from a longer path.
  const double wanted = kQuarterTurn / std::exp(log_angle_);
  const double length = std::clamp(std::sqrt(wanted / 2), 1.0, 2.0);
  const double rounded = std::floor(wanted * length + streams[0].uniforms().first);
  const int steps = static_cast<int>(std::min<double>(rounded, kMostSteps));
  arma::rowvec kick(kChains), drift(kChains), uniform(kChains);
  for (int chain = 0; chain < kChains; ++chain) {
    const Pair<double> uniforms = streams[chain].uniforms();
    const Leapfrog<double> leapfrog(kQuarterTurn * length / rounded, uniforms.first);
    kick[chain] = leapfrog.half_kick;
    drift[chain] = leapfrog.drift;
    uniform[chain] = uniforms.second;
  }

  arma::mat momentum = mass.draw(streams);
  const auto kinetic = [&]() -> arma::rowvec {
    return arma::sum(momentum % mass.velocity(momentum), 0) / 2;
  };
  const arma::rowvec start = point.log_density - kinetic();
  Point next = point;
  for (int step = 0; step < steps; ++step) {
    momentum += next.gradient.each_row() % (step == 0 ? kick : arma::rowvec(2 * kick));
    next.position += mass.velocity(momentum).eval().each_row() % drift;
    density(next);
  }
  momentum += next.gradient.each_row() % kick;
  const arma::rowvec log_ratio = next.log_density - kinetic() - start;

  double mean_accept_prob = 0;
  for (int chain = 0; chain < kChains; ++chain) {
    const bool improved = adaptation.greedy && std::isfinite(log_ratio[chain]) &&
                          next.log_density[chain] > point.log_density[chain];
    const double accept_prob = improved ? 1 : acceptance(log_ratio[chain]);
    mean_accept_prob += accept_prob / kChains;
    if (uniform[chain] < accept_prob) point.copy_chain(next, chain);
  }
  log_angle_ = std::clamp(log_angle_ + 2 * adaptation.gain * (mean_accept_prob - kTargetAcceptance),
                          -12.0, std::log(kQuarterTurn));
}

}  // namespace gpubayes::regression
