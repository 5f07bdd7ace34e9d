#include "models/traced/inverse_mass.h"

#include <tuple>

#include "mcmc/draws.h"

namespace gpubayes::traced {
namespace {

// A dense matrix costs size^2 in each leapfrog step and needs many points, so a larger model gets a
// few directions. The positions find the wide half of them, and the gradients the narrow half.
constexpr int kMaxDense = 200, kLowRank = 16;

arma::mat scatter(const arma::mat& points) {
  constexpr double kRidge = 1e-13;  // It exceeds the rounding error, so the result is invertible.
  arma::mat products = times(points, points.t());
  products.diag() += kRidge * arma::trace(products);
  return products;
}

// This finds the eigenvalues and eigenvectors of the S that solves S G S = X. With G = R R',
// S = R'^-1 (R' X R)^(1/2) R^-1.
bool geometric_mean(const arma::mat& x, const arma::mat& g, arma::vec& values, arma::mat& vectors) {
  arma::mat cholesky_x, cholesky_g, left, right;
  if (!cholesky(cholesky_x, x) || !cholesky(cholesky_g, g) ||
      !arma::svd(left, values, right, times(cholesky_g.t(), cholesky_x))) {
    return false;
  }
  const arma::mat factor =
      times(invert_lower(cholesky_g).t(), left * arma::diagmat(arma::sqrt(values)));
  if (!arma::svd(vectors, values, right, factor)) return false;
  values = arma::square(values);
  return values.min() > 0;
}

// Returns the SDs along the two widest directions. The directions come from one half of the points
// and their SDs from the other, because with few points any leading component looks wide.
std::pair<double, double> largest_sds(const arma::mat& whitened) {
  const arma::uword half = whitened.n_cols / 2, count = std::min<arma::uword>(2, whitened.n_rows);
  const arma::mat first = whitened.head_cols(half), second = whitened.tail_cols(half);
  const auto variances = [&](const arma::mat& along, const arma::mat& points) -> arma::vec {
    return arma::mean(arma::square(times(leading_directions(along, count).t(), points)), 1);
  };
  const arma::vec held_out = (variances(first, second) + variances(second, first)) / 2;
  const double on_axes = arma::mean(arma::square(whitened), 1).eval().max();
  return {std::sqrt(std::max({held_out[0], on_axes, 1.0})),
          count == 1 ? 1 : std::sqrt(held_out.min())};
}

void stretch(arma::mat& points, const arma::mat& directions, const arma::vec& excess) {
  points += times(directions, times(directions.t(), points).eval().each_col() % excess);
}

// The scales start within these bounds on the gradient's size, so none is 0 or above 1.
constexpr double kMinGradient = 1, kMaxGradient = 1e100;

}  // namespace

arma::mat leading_directions(const arma::mat& points, arma::uword count) {
  constexpr int kIterations = 4;  // A rough basis is enough for a preconditioner.
  Stream<double> stream(0, 0);
  arma::mat basis =
      arma::reshape(draw_normals(stream, points.n_rows * count), points.n_rows, count);
  arma::mat triangle;
  for (int i = 0; i < kIterations; ++i) {
    arma::qr_econ(basis, triangle, times(points, times(basis.t(), points).t()));
  }
  return basis;
}

int InverseMass::rank(int size) { return size <= kMaxDense ? size : kLowRank; }

InverseMass::InverseMass(const arma::mat& gradients)
    : scales(1 / arma::sqrt(arma::clamp(arma::median(arma::abs(gradients), 1), kMinGradient,
                                        kMaxGradient))),
      excess_scales(rank(static_cast<int>(gradients.n_rows)), arma::fill::zeros),
      directions(gradients.n_rows, excess_scales.n_elem, arma::fill::zeros) {}

void InverseMass::fit(arma::mat positions, arma::mat gradients) {
  // A direction whose scale is within this factor of 1 gains less than it costs.
  constexpr double kMinRescaling = 1.3;
  // With fewer points for each dimension or direction, the estimate would be mostly noise.
  constexpr arma::uword kPointsPerDimension = 4, kPointsPerDirection = 8;
  constexpr double kMinScale = 1e-150, kMaxScale = 1e150;  // Their squares are in range.
  const arma::uword size = positions.n_rows, count = positions.n_cols;
  positions.each_col() -= arma::mean(positions, 1);
  gradients.each_col() -= arma::mean(gradients, 1);
  const arma::vec sds = arma::sqrt(arma::mean(arma::square(positions), 1));
  const arma::vec fitted = arma::sqrt(sds / arma::sqrt(arma::mean(arma::square(gradients), 1)));
  for (arma::uword i = 0; i < size; ++i) {
    // A gradient that does not vary gives no scale, so the position's SD is used.
    const double scale = std::isfinite(fitted[i]) ? fitted[i] : sds[i];
    if (scale > kMinScale && scale < kMaxScale) scales[i] = scale;
  }
  for (arma::uword j = 0; j < count; ++j) {
    for (arma::uword i = 0; i < size; ++i) {
      positions.at(i, j) /= scales[i];
      gradients.at(i, j) *= scales[i];
    }
  }
  excess_scales.zeros();
  if (!positions.is_finite() || !gradients.is_finite()) return;

  arma::mat basis, triangle, vectors;
  const arma::uword half_rank =
      std::min<arma::uword>({kLowRank / 2, count / kPointsPerDirection, size / 2});
  if (size <= kMaxDense && count >= kPointsPerDimension * size) {
    basis.eye(size, size);
  } else if (half_rank > 0) {
    arma::qr_econ(basis, triangle,
                  arma::join_rows(leading_directions(positions, half_rank),
                                  leading_directions(gradients, half_rank)));
  }
  arma::vec values;
  if (!basis.is_empty() && geometric_mean(scatter(times(basis.t(), positions)),
                                          scatter(times(basis.t(), gradients)), values, vectors)) {
    directions.head_cols(basis.n_cols) = times(basis, vectors);
    for (arma::uword j = 0; j < values.n_elem; ++j) {
      const double rescaling = std::sqrt(values[j]);
      if (std::max(rescaling, 1 / rescaling) > kMinRescaling) excess_scales[j] = rescaling - 1;
    }
    stretch(positions, directions, 1 / (1 + excess_scales) - 1);
  }
  std::tie(max_sd, second_sd) = largest_sds(positions);
}

void InverseMass::temper_steep_points(arma::mat& positions, arma::mat& gradients) const {
  constexpr double kMaxRatio = 3;  // This is to the median, which few of a normal's points exceed.
  const arma::rowvec norms = arma::sqrt(arma::sum(arma::square(gradients.each_col() % scales), 0));
  if (!norms.is_finite()) return;
  const double limit = kMaxRatio * arma::median(norms);
  for (arma::uword j = 0; j < norms.n_elem; ++j) {
    if (limit == 0 || norms[j] <= limit) continue;
    positions.col(j) *= limit / norms[j];
    gradients.col(j) *= limit / norms[j];
  }
}

void InverseMass::whiten(arma::mat& positions, arma::mat& gradients) const {
  positions.each_col() /= scales;
  gradients.each_col() %= scales;
  if (excess_scales.is_zero()) return;
  stretch(positions, directions, 1 / (1 + excess_scales) - 1);
  stretch(gradients, directions, excess_scales);
}

arma::mat InverseMass::whitened(arma::mat positions) const {
  positions.each_col() /= scales;
  stretch(positions, directions, 1 / (1 + excess_scales) - 1);
  return positions;
}

arma::mat InverseMass::direction_of(arma::mat whitened) const {
  stretch(whitened, directions, excess_scales);
  return whitened.each_col() % scales;
}

arma::mat InverseMass::gauge_of(arma::mat whitened) const {
  stretch(whitened, directions, 1 / (1 + excess_scales) - 1);
  return whitened.each_col() / scales;
}

}  // namespace gpubayes::traced
