#include "mcmc/population.h"

#include "gpubayes/random/gamma.h"
#include "mcmc/algebra.h"
#include "runtime/error.h"

namespace gpubayes {
namespace {

arma::vec draw_normals(Stream<double>& stream, arma::uword count) {
  arma::vec z(count + 1);
  for (arma::uword i = 0; i < count; i += 2) {
    const Pair<double> pair = stream.normals();
    z[i] = pair.first;
    z[i + 1] = pair.second;
  }
  return z.head(count);
}

// Bartlett's lower triangular A, for which A A' ~ Wishart(degrees, I). Needs degrees > k - 1.
arma::mat draw_bartlett(Stream<double>& stream, arma::uword k, double degrees) {
  arma::mat a(k, k, arma::fill::zeros);
  for (arma::uword j = 0; j < k; ++j) {
    a(j, j) = std::sqrt(2 * draw_gamma(stream, (degrees - static_cast<double>(j)) / 2).value());
    a.col(j).tail(k - j - 1) = draw_normals(stream, k - j - 1);
  }
  return a;
}

void assign(std::vector<double>& to, const arma::mat& from) { to.assign(from.begin(), from.end()); }

}  // namespace

Population::Population(const std::vector<double>& sd, Stream<double> stream) {
  const arma::vec spread(sd);
  assign(mean_, 0.5 * spread % draw_normals(stream, spread.n_elem));
  assign(covariance_, arma::diagmat(arma::square(spread)));
  assign(precision_, arma::diagmat(1 / arma::square(spread)));
}

void Population::update(const PopulationPrior& prior, const Moments& moments,
                        Stream<double> stream) {
  const arma::uword k = mean_.size();
  const double weight = prior.weight + moments.units;
  // The prior counts as `prior.weight` more units at its centre. All is relative to the old mean.
  const arma::vec centre = arma::vec(prior.centre) - arma::vec(mean_);
  const arma::vec shift = (arma::vec(moments.first) + prior.weight * centre) / weight;
  const arma::mat scale = arma::mat(prior.scale.data(), k, k) +
                          arma::mat(moments.second.data(), k, k) +
                          prior.weight * centre * centre.t() - weight * shift * shift.t();

  // With scale = C C', the precision is T T' for T = C^-T A, and the covariance U U' for U = T^-T.
  const arma::mat a = draw_bartlett(stream, k, prior.degrees + moments.units);
  arma::mat c, t, u;
  if (!scale.is_finite() || !arma::chol(c, arma::symmatl(scale), "lower") ||
      !arma::solve(t, arma::trimatu(c.t()), a, arma::solve_opts::fast) ||
      !arma::solve(u, arma::trimatl(a), c.t(), arma::solve_opts::fast)) {
    throw Error(
        "The population's covariance is no longer positive definite.\n"
        "Rescale the predictors to similar sizes, and use `precision = \"double\"`.");
  }
  arma::inplace_trans(u);
  assign(precision_, t * t.t());
  assign(covariance_, u * u.t());
  assign(mean_, arma::vec(mean_) + shift + u * draw_normals(stream, k) / std::sqrt(weight));
}

void Population::read_variables(double* values) const {
  const std::size_t k = mean_.size();
  double* sd = std::copy(mean_.begin(), mean_.end(), values);
  for (std::size_t j = 0; j < k; ++j) sd[j] = std::sqrt(covariance_[j + j * k]);
  double* correlation = sd + k;
  for (std::size_t j = 0; j < k; ++j) {
    for (std::size_t i = j + 1; i < k; ++i)
      *correlation++ = covariance_[i + j * k] / (sd[i] * sd[j]);
  }
}

}  // namespace gpubayes
