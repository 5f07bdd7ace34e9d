#include "models/traced/metric.h"

#include "mcmc/draws.h"

namespace gpubayes::hmc {
namespace {

constexpr int kMostDense = 200, kLowRank = 16;

// An orthonormal basis near the leading principal components, by subspace iteration.
arma::mat leading_directions(const arma::mat& points, arma::uword count) {
  constexpr int kIterations = 4;
  Stream<double> stream(0, 0);
  arma::mat basis =
      arma::reshape(draw_normals(stream, points.n_rows * count), points.n_rows, count);
  arma::mat triangle;
  for (int i = 0; i < kIterations; ++i) {
    arma::qr_econ(basis, triangle, times(points, times(basis.t(), points).t()));
  }
  return basis;
}

// With a little added to the diagonal, so that it can be inverted.
arma::mat scatter(const arma::mat& points) {
  arma::mat products = times(points, points.t());
  products.diag() += 1e-13 * arma::trace(products);
  return products;
}

// S and its eigenvectors, where S G S = X. With G = R R', that is R'^-1 (R' X R)^(1/2) R^-1.
bool geometric_mean(const arma::mat& x, const arma::mat& g, arma::vec& values, arma::mat& vectors) {
  arma::mat root_x, root_g, left, right;
  if (!cholesky(root_x, x) || !cholesky(root_g, g) ||
      !arma::svd(left, values, right, times(root_g.t(), root_x))) {
    return false;
  }
  const arma::mat factor =
      times(invert_lower(root_g).t(), left * arma::diagmat(arma::sqrt(values)));
  if (!arma::svd(vectors, values, right, factor)) return false;
  values = arma::square(values);
  return values.min() > 0;
}

// The direction comes from one half of the points and its SD from the other, because with few
// points any leading component looks wide.
double widest_spread(const arma::mat& white) {
  const arma::uword half = white.n_cols / 2;
  const arma::mat first = white.head_cols(half), second = white.tail_cols(half);
  const auto spread = [](const arma::mat& along, const arma::mat& points) {
    return arma::mean(arma::square(times(leading_directions(along, 1).t(), points)).t()).eval()[0];
  };
  const double across = (spread(first, second) + spread(second, first)) / 2;
  return std::sqrt(std::max({across, arma::mean(arma::square(white), 1).eval().max(), 1.0}));
}

}  // namespace

int Metric::rank(int size) { return size <= kMostDense ? size : kLowRank; }

Metric::Metric(const arma::mat& gradients)
    : scales(1 / arma::sqrt(arma::clamp(arma::median(arma::abs(gradients), 1), 1, 1e100))),
      stretches(rank(static_cast<int>(gradients.n_rows)), arma::fill::zeros),
      directions(gradients.n_rows, stretches.n_elem, arma::fill::zeros) {}

void Metric::fit(arma::mat positions, arma::mat gradients) {
  // A stretch smaller than this gains less than it costs.
  constexpr double kLeastStretch = 1.3;
  const arma::uword size = positions.n_rows, count = positions.n_cols;
  positions.each_col() -= arma::mean(positions, 1);
  gradients.each_col() -= arma::mean(gradients, 1);
  const arma::vec spreads = arma::sqrt(arma::mean(arma::square(positions), 1));
  const arma::vec fitted = arma::sqrt(spreads / arma::sqrt(arma::mean(arma::square(gradients), 1)));
  for (arma::uword i = 0; i < size; ++i) {
    // A gradient that does not vary says nothing.
    const double scale = std::isfinite(fitted[i]) ? fitted[i] : spreads[i];
    if (scale > 1e-150 && scale < 1e150) scales[i] = scale;
  }
  for (arma::uword j = 0; j < count; ++j) {
    for (arma::uword i = 0; i < size; ++i) {
      positions.at(i, j) /= scales[i];
      gradients.at(i, j) *= scales[i];
    }
  }
  stretches.zeros();
  if (!positions.is_finite() || !gradients.is_finite()) return;

  arma::mat basis, triangle, vectors;
  const arma::uword few = std::min<arma::uword>({kLowRank / 2, count / 8, size / 2});
  if (size <= kMostDense && count >= 4 * size) {
    basis.eye(size, size);
  } else if (few > 0) {
    arma::qr_econ(
        basis, triangle,
        arma::join_rows(leading_directions(positions, few), leading_directions(gradients, few)));
  }
  arma::vec values;
  if (!basis.is_empty() && geometric_mean(scatter(times(basis.t(), positions)),
                                          scatter(times(basis.t(), gradients)), values, vectors)) {
    directions.head_cols(basis.n_cols) = times(basis, vectors);
    for (arma::uword j = 0; j < values.n_elem; ++j) {
      const double stretch = std::sqrt(values[j]);
      if (std::max(stretch, 1 / stretch) > kLeastStretch) stretches[j] = stretch - 1;
    }
    const arma::vec shrink = 1 / (1 + stretches) - 1;
    positions += times(directions, times(directions.t(), positions).eval().each_col() % shrink);
  }
  widest = widest_spread(positions);
}

}  // namespace gpubayes::hmc
