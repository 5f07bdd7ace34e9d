// HamiltonianMove runs the trajectories of a chain group in step, and adapts their step size and
// length. The mass matrix should make the target roughly standard normal.
#pragma once

#include <functional>

#include "models/regression/mass.h"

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
  void archive(Archive& archive) { archive.number("log_angle", log_step_size_); }

 private:
  double log_step_size_ = 0;  // This is the longest step that is accepted often enough.
};

}  // namespace gpubayes::regression
