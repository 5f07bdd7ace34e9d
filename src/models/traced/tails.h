// This finds heavy tails in the points of warm-up, along the axes and along other directions.
#pragma once

#include <vector>

#include "models/traced/inverse_mass.h"

namespace gpubayes::traced {

// Given a projection of the position, the mean of its gradient is the slope of its marginal log
// density. So the points show the force that pulls a chain back from each tail. It grows outwards
// for a normal, levels off for an exponential, and fades for a heavier tail.
struct Forces {
  double count = 0, sum = 0, squares = 0;

  void add(double force) {
    ++count;
    sum += force;
    squares += force * force;
  }
  double mean() const { return sum / count; }
  double squared_error() const {
    return std::max(squares / count - mean() * mean(), 0.0) / (count - 1);
  }
};

bool force_fades(const Forces& shoulder, const Forces& tail);

// A point's distance is dot(gauge, position) - centre, and its force is -dot(direction, gradient).
// The product of the direction and the gauge is 1.
struct Tail {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  arma::sp_vec direction, gauge;
  double centre;
  // This share of the points is beyond that distance, and it falls as distance^-index.
  double share, start, index;
  // This is the coefficient of variation of force times distance. It is near 0 if the tail runs
  // along its direction, and near 1 if it fans out like a funnel's mouth.
  double scatter;
  static constexpr double kUnknownScatter = 0.25;
};

// Each column is one point. A tail may be found more than once.
std::vector<Tail> find_heavy_tails(arma::mat positions, arma::mat gradients,
                                   const InverseMass& mass);

// The points are whitened and centred. The result has a few unit vectors, along which the density
// is least like a normal one.
arma::mat suspect_directions(const arma::mat& positions, const arma::mat& gradients);

}  // namespace gpubayes::traced
