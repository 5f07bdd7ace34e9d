// HamiltonianMove runs the trajectories of a chain group in step, on the host.
#pragma once

#include <functional>

#include "models/regression/mass.h"
#include "models/regression/trajectory_tuner.h"

namespace gpubayes::regression {

// NOLINTNEXTLINE(bugprone-exception-escape): Armadillo's moves may copy, and so throw
struct Point {
  arma::mat position, gradient;
  arma::rowvec log_density;

  void copy_chain(const Point& other, int chain) {
    position.col(chain) = other.position.col(chain);
    gradient.col(chain) = other.gradient.col(chain);
    log_density[chain] = other.log_density[chain];
  }
};

// This fills in the log density and its gradient.
using Density = std::function<void(Point&)>;

class HamiltonianMove {
 public:
  // `point` must hold its log density and gradient, and still does afterwards.
  void move(Point& point, const Density& density, const MassMatrix& mass,
            std::vector<Stream<double>>& streams, Adaptation adaptation);
  void archive(Archive& archive) { tuner_.archive(archive); }

 private:
  TrajectoryTuner tuner_;
};

}  // namespace gpubayes::regression
