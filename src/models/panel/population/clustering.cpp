#include "models/panel/population/clustering.h"

namespace gpubayes::panel {
namespace {

// More starts make a poor local optimum less likely. The sampler refines the result, so the
// iterations need not converge.
constexpr int kKmeansStarts = 10;
constexpr int kKmeansIterations = 20;

// Runs Lloyd's algorithm from random points. Returns the sum of squared distances, less a constant.
// Armadillo's kmeans() can draw from a generator of its own, which would ignore the seed.
double run_kmeans(const arma::mat& points, arma::uword count, Stream<double>& stream,
                  arma::urowvec& labels) {
  arma::mat centres(points.n_rows, count), distances;
  for (arma::uword c = 0; c < count; ++c) {
    centres.col(c) = points.col(
        static_cast<arma::uword>(stream.uniforms().first * static_cast<double>(points.n_cols)));
  }
  for (int iteration = 0; iteration < kKmeansIterations; ++iteration) {
    distances = times(-2 * centres.t(), points);
    distances.each_col() += arma::sum(arma::square(centres)).t();
    labels = arma::index_min(distances, 0);
    for (arma::uword c = 0; c < count; ++c) {
      const arma::uvec members = arma::find(labels == c);
      if (!members.empty()) centres.col(c) = arma::mean(points.cols(members), 1);
    }
  }
  return arma::accu(arma::min(distances, 0));
}

}  // namespace

Population cluster_population(const PriorMatrices& prior, const arma::mat& beta,
                              const arma::vec& sd, Stream<double> stream) {
  const arma::uword count = prior.concentration.n_elem;
  const arma::mat points = beta.each_col() / sd;
  arma::urowvec best, labels;
  double best_squares = run_kmeans(points, count, stream, best);
  for (int start = 1; start < kKmeansStarts; ++start) {
    const double squares = run_kmeans(points, count, stream, labels);
    if (squares < best_squares) {
      best_squares = squares;
      best = labels;
    }
  }

  Population population(count);
  arma::mat squares = prior.typical_scale();
  for (arma::uword c = 0; c < count; ++c) {
    const arma::mat members = beta.cols(arma::find(best == c));
    const arma::vec centre = arma::mean(members.empty() ? beta : members, 1);
    const arma::mat gaps = members.each_col() - centre;
    squares += gaps * gaps.t();
    population[c].weight = (members.n_cols + 1.0) / static_cast<double>(beta.n_cols + count);
    population[c].regression = arma::resize(centre, prior.k, prior.regressors);
  }
  const arma::mat covariance = squares / (prior.degrees + static_cast<double>(beta.n_cols));
  const arma::mat precision = precision_of(covariance);
  for (Component& component : population) {
    component.covariance = covariance;
    component.precision = precision;
  }
  return population;
}

}  // namespace gpubayes::panel
