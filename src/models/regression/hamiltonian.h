// Hamiltonian Monte Carlo for four chains in step, on a target that its mass makes roughly
// standard.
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

// Fills in the log density and its gradient.
using Density = std::function<void(Point&)>;

class Hamiltonian {
 public:
  // `point` has been evaluated, and stays so.
  void move(Point& point, const Density& density, const MassMatrix& mass,
            std::vector<Stream<double>>& streams, Adaptation adaptation);
  void archive(Archive& archive) { archive.number("log_angle", log_angle_); }

 private:
  double log_angle_ = 0;  // the longest step that is accepted often enough
};

}  // namespace gpubayes::regression
