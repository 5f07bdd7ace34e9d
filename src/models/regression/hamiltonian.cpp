#include "models/regression/hamiltonian.h"

namespace gpubayes::regression {

void HamiltonianMove::move(Point& point, const Density& density, const MassMatrix& mass,
                           std::vector<Stream<double>>& streams, Adaptation adaptation) {
  const auto [step_size, steps] = tuner_.plan(streams[0].uniforms().first);
  Trajectory trajectory;
  trajectory.begin(mass, streams.data(), step_size, steps, point.log_density, point.gradient);
  Point next = point;
  for (int step = 0; step < steps; ++step) {
    next.position += trajectory.drift(mass);
    density(next);
    trajectory.kick(mass, next.gradient);
  }
  const arma::rowvec log_ratio = trajectory.log_ratio(mass, next.log_density);

  double mean_accept_prob = 0;
  for (int chain = 0; chain < kChains; ++chain) {
    const double accept_prob = adaptation.accept_prob(
        log_ratio[chain], next.log_density[chain] - point.log_density[chain]);
    mean_accept_prob += accept_prob / kChains;
    if (trajectory.accepts(chain, accept_prob)) point.copy_chain(next, chain);
  }
  tuner_.adapt(mean_accept_prob, adaptation.gain);
}

}  // namespace gpubayes::regression
