#include "mcmc/panel/population.h"

#include "gpubayes/random/gamma.h"
#include "runtime/error.h"

namespace gpubayes {
namespace {

// Bartlett's lower triangular A, for which A A' ~ Wishart(degrees, I). Needs degrees > k - 1.
arma::mat draw_bartlett(Stream<double>& stream, arma::uword k, double degrees) {
  arma::mat a(k, k, arma::fill::zeros);
  for (arma::uword j = 0; j < k; ++j) {
    a(j, j) = std::sqrt(2 * draw_gamma(stream, (degrees - static_cast<double>(j)) / 2).value());
    a.col(j).tail(k - j - 1) = draw_normals(stream, k - j - 1);
  }
  return a;
}

// A multivariate regression on the own regressors, of beta less its prior mean and the shared part.
void update_component(Component& component, const PriorMatrices& prior, const Moments& moments,
                      Stream<double>& stream) {
  const arma::uword own = prior.own;
  arma::mat& regression = component.regression;
  regression.head_cols(own) = prior.centre.head_cols(own);
  const arma::mat rz = moments.bz - regression * moments.zz;
  const arma::mat rr = moments.bb - regression * moments.bz.t() - rz * regression.t();
  const arma::mat spread =
      invert_lower(factorise(moments.zz.submat(0, 0, own - 1, own - 1) + prior.weight));
  const arma::mat explained = rz.head_cols(own) * spread.t();

  // With scale = C C', the precision is T T' for T = C^-T A, and the covariance U U' for U = T^-T.
  const arma::mat c = factorise(prior.scale + rr - explained * explained.t());
  const arma::mat a = draw_bartlett(stream, prior.k, prior.degrees + moments.zz(0, 0));
  const arma::mat t = times(invert_lower(c).t(), a), u = times(c, invert_lower(a).t());
  component.precision = times(t, t.t());
  component.covariance = times(u, u.t());
  const arma::mat noise = arma::reshape(draw_normals(stream, prior.k * own), prior.k, own);
  regression.head_cols(own) += (explained + u * noise) * spread;
}

// One column at a time, which loses little because the covariates are orthogonal.
void update_shared(Population& population, const PriorMatrices& prior,
                   const std::vector<Moments>& moments, Stream<double>& stream) {
  for (arma::uword s = 0; s < prior.shared; ++s) {
    const arma::uword l = prior.own + s;
    const arma::span block(s * prior.k, (s + 1) * prior.k - 1);
    const arma::mat gap = population[0].regression - prior.centre;
    arma::mat precision = prior.shared_precision(block, block);
    arma::vec force =
        -prior.shared_precision.cols(block).t() * gap.tail_cols(prior.shared).as_col();
    for (std::size_t c = 0; c < population.size(); ++c) {
      const Component& component = population[c];
      precision += moments[c].zz(l, l) * component.precision;
      force += component.precision *
               (moments[c].bz.col(l) - component.regression * moments[c].zz.col(l));
    }
    const arma::mat spread = invert_lower(factorise(precision));
    const arma::vec change = spread.t() * (spread * force + draw_normals(stream, prior.k));
    for (Component& component : population) component.regression.col(l) += change;
  }
}

}  // namespace

PriorMatrices::PriorMatrices(const PopulationPrior& prior)
    : k(prior.k),
      regressors(prior.regressors),
      own(prior.own),
      shared(regressors - own),
      degrees(prior.degrees),
      centre(prior.centre.data(), k, regressors),
      scale(prior.scale.data(), k, k),
      weight(prior.weight.data(), own, own),
      shared_precision(prior.shared_precision.data(), k * shared, k * shared),
      concentration(prior.concentration) {}

arma::mat factorise(const arma::mat& matrix) {
  arma::mat root;
  if (!cholesky(root, matrix)) {
    throw Error(
        "The population's covariance is no longer positive definite.\n"
        "Centre the predictors, rescale them to similar sizes, and use `precision = \"double\"`.");
  }
  return root;
}

double log_scale(const Component& component) {
  return std::log(component.weight) + log_determinant(factorise(component.precision));
}

Population starting_population(const PriorMatrices& prior, const arma::vec& centre,
                               const arma::vec& sd, Stream<double>& stream) {
  Population population(prior.concentration.n_elem);
  for (Component& component : population) {
    component = {1 / static_cast<double>(population.size()), arma::zeros(prior.k, prior.regressors),
                 arma::diagmat(arma::square(sd)), arma::diagmat(1 / arma::square(sd))};
    component.regression.col(0) = centre + 0.5 * sd % draw_normals(stream, prior.k);
  }
  return population;
}

void update_population(Population& population, const PriorMatrices& prior,
                       const std::vector<Moments>& moments, Stream<double>& stream) {
  double total = 0;
  for (std::size_t c = 0; c < population.size(); ++c) {
    update_component(population[c], prior, moments[c], stream);
    total += population[c].weight =
        draw_gamma(stream, prior.concentration[c] + moments[c].zz(0, 0)).value();
  }
  for (Component& component : population) component.weight /= total;
  update_shared(population, prior, moments, stream);
}

void describe_population(const Population& population, const std::vector<double>& signs,
                         double* values) {
  const arma::uword k = signs.size();
  arma::mat means(k, population.size()), covariance(k, k, arma::fill::zeros);
  arma::vec weights(population.size()), slope(k);
  for (std::size_t c = 0; c < population.size(); ++c) {
    const Component& component = population[c];
    weights[c] = component.weight;
    for (arma::uword j = 0; j < k; ++j) {
      const double mean = component.regression(j, 0);
      slope[j] = signs[j] == 0 ? 1 : signs[j] * std::exp(mean + component.covariance(j, j) / 2);
      means(j, c) = signs[j] == 0 ? mean : slope[j];
      for (arma::uword i = 0; i <= j; ++i) {
        const double latent = component.covariance(j, i);
        covariance(j, i) += weights[c] * slope[i] * slope[j] *
                            (signs[i] * signs[j] == 0 ? latent : std::expm1(latent));
      }
    }
  }
  const arma::vec mean = means * weights;
  means.each_col() -= mean;
  covariance += means * arma::diagmat(weights) * means.t();

  double* sd = std::copy(mean.begin(), mean.end(), values);
  for (arma::uword j = 0; j < k; ++j) sd[j] = std::sqrt(covariance(j, j));
  double* correlation = sd + k;
  for (arma::uword j = 0; j < k; ++j) {
    for (arma::uword i = j + 1; i < k; ++i) *correlation++ = covariance(i, j) / (sd[i] * sd[j]);
  }
}

}  // namespace gpubayes
