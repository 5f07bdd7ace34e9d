// Trajectories of one length seldom go far into a heavy tail, but the fading of its force shows
// well within their reach.
#include "models/traced/tails.h"

#include <algorithm>

namespace gpubayes::traced {
namespace {

// The tail is the outer 2.5% of the points, and the shoulder is from 5% to 25%.
struct Side {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  static constexpr arma::uword kMinPoints = 160;  // The tail then has four.

  Side(const arma::rowvec& distances, const arma::rowvec& forces) {
    const arma::uword count = distances.n_elem;
    std::vector<std::pair<double, arma::uword>> order(count);
    for (arma::uword j = 0; j < count; ++j) order[j] = {-distances[j], j};
    auto end = order.end();
    for (const arma::uword share : {4, 20, 40}) {
      const auto cut = order.begin() + static_cast<std::ptrdiff_t>(count / share);
      std::nth_element(order.begin(), cut, end);
      end = cut;
    }
    outer.set_size(count / 40);
    for (arma::uword j = 0; j < outer.n_elem; ++j) tail.add(forces[outer[j] = order[j].second]);
    for (arma::uword j = count / 20; j < count / 4; ++j) shoulder.add(forces[order[j].second]);
  }

  arma::uvec outer;
  Forces shoulder, tail;
};

// Given the distance, a normal coordinate's gradient gives away its position. So this takes from
// the outer points all that their gradients explain, which leaves the tail without the noise of the
// other directions.
arma::mat outer_residuals(const arma::mat& positions, const arma::mat& gradients,
                          const arma::rowvec& distances, const arma::uvec& outer) {
  const arma::rowvec along = arma::normalise(distances - arma::mean(distances));
  const auto count = static_cast<double>(along.n_elem);
  const arma::vec mean_q = arma::mean(positions, 1), mean_g = arma::mean(gradients, 1);
  const arma::vec along_q = times(positions, along.t()), along_g = times(gradients, along.t());
  arma::vec slopes =
      (arma::sum(positions % gradients, 1) - count * mean_q % mean_g - along_q % along_g) /
      (arma::sum(arma::square(gradients), 1) - count * arma::square(mean_g) -
       arma::square(along_g));
  slopes.elem(arma::find_nonfinite(slopes)).zeros();
  arma::mat residuals = positions.cols(outer) - gradients.cols(outer).eval().each_col() % slopes;
  return residuals.each_col() - (mean_q - mean_g % slopes);
}

// This regresses the residuals on the distance. Most slopes are 0 if few parameters share the tail,
// so the small ones are set to 0 if as a whole they look like noise.
arma::vec tail_slopes(const arma::mat& residuals, const arma::vec& distances) {
  constexpr double kStandardErrors = 4, kMaxNoiseVariance = 3;
  const double squares = arma::dot(distances, distances);
  arma::vec slopes = times(residuals, distances) / squares;
  const arma::vec scores =
      slopes /
      arma::sqrt(arma::mean(arma::square(residuals - times(slopes, distances.t())), 1) / squares);
  const arma::uvec small = arma::find(arma::abs(scores) < kStandardErrors);
  if (!small.is_empty() && arma::mean(arma::square(scores(small))) < kMaxNoiseVariance) {
    slopes(small).zeros();
  }
  return slopes;
}

// This adds to `found` the tails of some points, which are centred and whitened.
struct Search {
  const arma::mat &positions, &gradients;
  const arma::vec& centres;
  const InverseMass& mass;
  std::vector<Tail>& found;

  void along_axes() const {
    constexpr std::size_t kMaxTails = 512;  // Each takes a pass over all the points.
    for (arma::uword i = 0; i < positions.n_rows && found.size() < kMaxTails; ++i) {
      test_both_sides(positions.row(i), gradients.row(i), [&] {
        arma::vec unit(positions.n_rows, arma::fill::zeros);
        unit[i] = 1;
        return unit;
      });
    }
  }

  void along(const arma::mat& units) const {
    const arma::mat distances = times(units.t(), positions), slopes = times(units.t(), gradients);
    if (!distances.is_finite()) return;
    for (arma::uword k = 0; k < units.n_cols; ++k) {
      test_both_sides(distances.row(k), slopes.row(k), [&] { return arma::vec(units.col(k)); });
    }
  }

  template <class MakeUnit>
  void test_both_sides(const arma::rowvec& distances, const arma::rowvec& slopes,
                       MakeUnit make_unit) const {
    for (const double sign : {-1.0, 1.0}) {
      const Side side(sign * distances, -sign * slopes);
      if (force_fades(side.shoulder, side.tail)) add(sign * make_unit(), sign * distances, side);
    }
  }

  void add(const arma::vec& unit, const arma::rowvec& distances, const Side& side) const {
    const arma::vec outer = distances(side.outer), gauge = mass.gauge_of(unit);
    arma::vec direction =
        tail_slopes(mass.direction_of(outer_residuals(positions, gradients, distances, side.outer)),
                    outer - arma::mean(distances));
    // The direction should move a point by about one unit of distance.
    constexpr double kMinGain = 0.2;
    const double gain = arma::dot(direction, gauge);
    direction = gain > kMinGain ? arma::vec(direction / gain) : mass.direction_of(unit);
    const arma::vec pulls =
        -outer % times(mass.whitened(direction).t(), gradients.cols(side.outer)).t();
    if (!pulls.is_finite()) return;
    found.push_back({arma::sp_vec(direction), arma::sp_vec(gauge), arma::dot(gauge, centres),
                     side.tail.count / static_cast<double>(distances.n_elem), outer.min(),
                     arma::median(pulls) - 1, arma::stddev(pulls) / std::abs(arma::mean(pulls))});
  }
};

}  // namespace

bool force_fades(const Forces& shoulder, const Forces& tail) {
  // The tail's force over the shoulder's is 2.1 for a normal, at least 1 for any log-concave
  // density, 0.75 for a t with 3 degrees of freedom, and 0.1 for a Cauchy.
  constexpr double kMaxRatio = 0.95;
  constexpr double kStandardErrors = 4;  // A model may have thousands of tails to test.
  const double error = std::sqrt(tail.squared_error() + shoulder.squared_error());
  // A tail's true mean force is its hazard rate, so a negative one is only noise.
  return std::max(tail.mean(), 0.0) + kStandardErrors * error < kMaxRatio * shoulder.mean();
}

// The principal components of the residuals blend tails of like weight. So each also moves to the
// mean residual of its outermost points, which draws it towards one tail.
arma::mat suspect_directions(const arma::mat& positions, const arma::mat& gradients) {
  constexpr arma::uword kComponents = 6;
  constexpr int kRefinements = 3;
  const arma::mat residuals = positions + gradients;
  arma::mat leading = leading_directions(residuals, std::min(kComponents, positions.n_rows));
  if (positions.n_cols < Side::kMinPoints) return leading;
  arma::mat refined = leading;
  for (int i = 0; i < kRefinements; ++i) {
    const arma::mat along = times(refined.t(), positions);
    if (!along.is_finite()) return leading;
    for (arma::uword k = 0; k < refined.n_cols; ++k) {
      const arma::rowvec distances = along.row(k);
      const arma::uvec outer = Side(arma::abs(distances), distances).outer;
      refined.col(k) = arma::normalise(times(residuals.cols(outer), arma::sign(distances(outer))));
    }
  }
  return arma::join_rows(leading, refined);
}

std::vector<Tail> find_heavy_tails(arma::mat positions, arma::mat gradients,
                                   const InverseMass& mass) {
  std::vector<Tail> found;
  const arma::uword size = positions.n_rows, count = positions.n_cols;
  if (count < Side::kMinPoints || !positions.is_finite() || !gradients.is_finite()) return found;
  const arma::vec centres = arma::median(positions, 1);
  positions.each_col() -= centres;
  mass.whiten(positions, gradients);
  const Search whole{positions, gradients, centres, mass, found};
  whole.along_axes();
  // With few points for each dimension, a direction can be fitted to chance. It then comes from one
  // half of them, and is tested on the other.
  constexpr arma::uword kPointsPerDimension = 8;
  if (count >= kPointsPerDimension * size) {
    whole.along(suspect_directions(positions, gradients));
  } else if (const arma::uword half = count / 2; half >= Side::kMinPoints) {
    const arma::mat q[] = {positions.head_cols(half), positions.tail_cols(half)};
    const arma::mat g[] = {gradients.head_cols(half), gradients.tail_cols(half)};
    for (const int i : {0, 1}) {
      Search{q[i], g[i], centres, mass, found}.along(suspect_directions(q[1 - i], g[1 - i]));
    }
  }
  return found;
}

}  // namespace gpubayes::traced
