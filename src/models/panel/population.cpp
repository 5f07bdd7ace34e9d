#include "models/panel/population.h"

#include "base/error.h"
#include "gpubayes/random/gamma.h"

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

// Draws an inverse Wishart covariance, and returns a U for which it is U U'.
arma::mat draw_covariance(Component& component, double degrees, const arma::mat& scale,
                          Stream<double>& stream) {
  // With scale = C C', the precision is T T' for T = C^-T A, and U = T^-T.
  const arma::mat c = factorise(scale);
  const arma::mat a = draw_bartlett(stream, scale.n_rows, degrees);
  const arma::mat t = times(invert_lower(c).t(), a);
  arma::mat u = times(c, invert_lower(a).t());
  component.precision = times(t, t.t());
  component.covariance = times(u, u.t());
  return u;
}

// A normal draw with that precision, and a mean of precision^-1 force.
arma::vec draw_normal(const arma::mat& precision, const arma::vec& force, Stream<double>& stream) {
  const arma::mat spread = invert_lower(factorise(precision));
  return spread.t() * (spread * force + draw_normals(stream, force.n_elem));
}

// The sums of r z' and r r', where r is beta less its regression.
struct Residuals {
  Residuals(const Moments& moments, const arma::mat& regression)
      : rz(moments.bz - regression * moments.zz),
        rr(moments.bb - regression * moments.bz.t() - rz * regression.t()) {}

  arma::mat rz, rr;
};

// A multivariate regression on the own regressors, of beta less its prior mean and the shared part.
void update_conjugate(Component& component, const PriorMatrices& prior, const Moments& moments,
                      Stream<double>& stream) {
  const arma::uword own = prior.own;
  arma::mat& regression = component.regression;
  regression.head_cols(own) = prior.centre.head_cols(own);
  const Residuals sums(moments, regression);
  const arma::mat spread =
      invert_lower(factorise(moments.zz.submat(0, 0, own - 1, own - 1) + prior.weight));
  const arma::mat explained = sums.rz.head_cols(own) * spread.t();
  const arma::mat u = draw_covariance(component, prior.degrees + moments.zz(0, 0),
                                      prior.scale + sums.rr - explained * explained.t(), stream);
  const arma::mat noise = arma::reshape(draw_normals(stream, prior.k * own), prior.k, own);
  regression.head_cols(own) += (explained + u * noise) * spread;
}

// The scale factors, the covariance and the mean, each given the others. The factors are drawn
// afresh here and integrated out everywhere else, so they are no part of the state.
void update_half_t(Component& component, const PriorMatrices& prior, const Moments& moments,
                   Stream<double>& stream) {
  const ScaleFactors conditional(prior, prior.directions, component.precision);
  arma::vec factors = 1 / conditional.rates;
  for (arma::uword t = 0; t < factors.n_elem; ++t) {
    factors[t] *= draw_gamma(stream, conditional.shapes[t]).value();
  }
  const Residuals sums(moments, component.regression);
  const double units = moments.zz(0, 0);
  draw_covariance(component, prior.degrees + units,
                  prior.scale + conditional.scale(factors) + sums.rr, stream);
  const arma::vec gap = component.regression.col(0) - prior.centre.col(0);
  component.regression.col(0) +=
      draw_normal(units * component.precision + prior.mean_precision,
                  component.precision * sums.rz.col(0) - prior.mean_precision * gap, stream);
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
    const arma::vec change = draw_normal(precision, force, stream);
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
      directions(prior.directions.data(), k, prior.directions.size() / k),
      weight(prior.weight.data(), own, own),
      mean_precision(prior.mean_precision.data(), k, prior.mean_precision.size() / k),
      shared_precision(prior.shared_precision.data(), k * shared, k * shared),
      terms(arma::conv_to<arma::uvec>::from(prior.terms)),
      concentration(prior.concentration),
      term_sizes(by_term(arma::ones(terms.n_elem))) {
  if (!half_t()) return;
  // Rows of one size keep the digits, whatever the coefficients' units.
  const arma::vec sizes = arma::sqrt(arma::sum(arma::square(directions), 1));
  inverse_directions = arma::inv(directions.each_col() / sizes);
  inverse_directions.each_row() /= sizes.t();
}

arma::vec PriorMatrices::log_sds(const arma::mat& covariance) const {
  return arma::log(
             by_term(arma::sum(times(inverse_directions, covariance) % inverse_directions, 1))) /
         2;
}

arma::vec PriorMatrices::by_term(const arma::vec& values) const {
  arma::vec sums(terms.empty() ? 0 : terms.max() + 1, arma::fill::zeros);
  for (arma::uword j = 0; j < terms.n_elem; ++j) sums[terms[j]] += values[j];
  return sums;
}

arma::mat PriorMatrices::typical_scale() const {
  return half_t() ? arma::mat(scale + directions * directions.t()) : scale;
}

ScaleFactors::ScaleFactors(const PriorMatrices& prior_, const arma::mat& directions_,
                           const arma::mat& precision)
    : prior(&prior_),
      directions(&directions_),
      nu(prior->degrees - static_cast<double>(prior->k) + 1),
      squares(
          prior->by_term(nu / 2 * arma::sum(directions_ % times(precision, directions_), 0).t())),
      shapes((1 + prior->degrees * prior->term_sizes) / 2),
      rates(0.5 + squares) {}

arma::mat ScaleFactors::scale(const arma::vec& factors) const {
  const arma::rowvec weights = nu * factors.elem(prior->terms).t();
  return times(directions->each_row() % weights, directions->t());
}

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
    const arma::vec noise = 0.5 * draw_normals(stream, prior.k);
    component.regression.col(0) =
        centre + (prior.half_t() ? arma::vec(prior.directions * noise) : arma::vec(sd % noise));
    if (!prior.half_t()) continue;
    component.covariance = prior.typical_scale();
    const arma::mat whitener = invert_lower(factorise(component.covariance));
    component.precision = whitener.t() * whitener;
  }
  return population;
}

void update_population(Population& population, const PriorMatrices& prior,
                       const std::vector<Moments>& moments, Stream<double>& stream) {
  double total = 0;
  for (std::size_t c = 0; c < population.size(); ++c) {
    (prior.half_t() ? update_half_t : update_conjugate)(population[c], prior, moments[c], stream);
    total += population[c].weight =
        draw_gamma(stream, prior.concentration[c] + moments[c].zz(0, 0)).value();
  }
  for (Component& component : population) component.weight /= total;
  update_shared(population, prior, moments, stream);
}

void describe_population(const Population& population, const std::vector<double>& signs,
                         const arma::mat& recoding, double* values) {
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
  arma::vec mean = means * weights;
  means.each_col() -= mean;
  covariance += means * arma::diagmat(weights) * means.t();
  if (!recoding.empty()) {
    mean = recoding * mean;
    covariance = times(recoding, times(arma::symmatl(covariance), recoding.t()));
  }

  double* sd = std::copy(mean.begin(), mean.end(), values);
  for (arma::uword j = 0; j < k; ++j) sd[j] = std::sqrt(covariance(j, j));
  double* correlation = sd + k;
  for (arma::uword j = 0; j < k; ++j) {
    for (arma::uword i = j + 1; i < k; ++i) *correlation++ = covariance(i, j) / (sd[i] * sd[j]);
  }
}

}  // namespace gpubayes
