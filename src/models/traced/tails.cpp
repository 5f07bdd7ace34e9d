// Given a coordinate, the mean of its gradient is the slope of its marginal log density. So the
// points show the force that pulls a chain back from each tail. It grows outwards for a normal,
// levels off for an exponential, and fades for a heavier tail. Trajectories of one length then
// seldom go far out, but the fading shows well within their reach.
#include "models/traced/tails.h"

#include <algorithm>

namespace gpubayes::traced {
namespace {

struct TailPoint {
  double distance, force;
};

struct MeanForce {
  double mean = 0, variance = 0;  // The variance is that of the mean.

  MeanForce(const TailPoint* first, const TailPoint* last) {
    const auto count = static_cast<double>(last - first);
    for (const TailPoint* point = first; point < last; ++point) mean += point->force / count;
    for (const TailPoint* point = first; point < last; ++point) {
      variance += (point->force - mean) * (point->force - mean) / (count * (count - 1));
    }
  }
};

bool force_fades(std::vector<TailPoint>& points) {
  // The tail is the outer 2.5% of the points, and the shoulder is from 5% to 25%.
  const std::size_t count = points.size();
  TailPoint* const first = points.data();
  TailPoint* end = first + count;
  for (const std::size_t share : {4, 20, 40}) {
    std::nth_element(first, first + count / share, end,
                     [](TailPoint a, TailPoint b) { return a.distance > b.distance; });
    end = first + count / share;
  }
  const MeanForce tail(first, first + count / 40), shoulder(first + count / 20, first + count / 4);
  // The ratio of the forces is 2.1 for a normal, at least 1 for any log-concave density, 0.75 for a
  // t with 3 degrees of freedom, and 0.1 for a Cauchy.
  constexpr double kMaxRatio = 0.95;
  constexpr double kStandardErrors = 4;  // A model may have thousands of tails to test.
  const double error = std::sqrt(tail.variance + shoulder.variance);
  return tail.mean + kStandardErrors * error < kMaxRatio * shoulder.mean;
}

}  // namespace

bool has_heavy_tail(const arma::mat& positions, const arma::mat& gradients) {
  constexpr arma::uword kMinPoints = 160;  // A tail then has four.
  if (positions.n_cols < kMinPoints || !positions.is_finite()) return false;
  std::vector<TailPoint> points(positions.n_cols);
  for (arma::uword i = 0; i < positions.n_rows; ++i) {
    for (const double side : {-1.0, 1.0}) {
      for (arma::uword j = 0; j < positions.n_cols; ++j) {
        points[j] = {side * positions.at(i, j), -side * gradients.at(i, j)};
      }
      if (force_fades(points)) return true;
    }
  }
  return false;
}

}  // namespace gpubayes::traced
