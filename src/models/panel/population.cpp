#include "models/panel/population.h"

#include "base/error.h"
#include "gpubayes/linalg/draws.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes::panel {
namespace {

// Returns the sum of the values in each group. Groups are numbered from 0.
arma::vec sum_by(const arma::uvec& groups, const arma::vec& values) {
  arma::vec sums(groups.empty() ? 0 : groups.max() + 1, arma::fill::zeros);
  for (arma::uword j = 0; j < groups.n_elem; ++j) sums[groups[j]] += values[j];
  return sums;
}

// Returns Bartlett's lower triangular A, for which A A' is Wishart(degrees, I) if degrees > k - 1.
arma::mat draw_bartlett(Stream<double>& stream, arma::uword k, double degrees) {
  arma::mat a(k, k, arma::fill::zeros);
  const int size = static_cast<int>(k);
  for (int j = 0; j < size; ++j) {
    draw_bartlett_column(stream, degrees - j, VectorView<double>{a.colptr(j)}, j, size);
  }
  return a;
}

// Draws an inverse Wishart covariance, and returns a U for which it is U U'.
arma::mat draw_covariance(Component& component, double degrees, const arma::mat& scale,
                          Stream<double>& stream) {
  // With scale = C C', the precision is T T' for T = C^-T A, and U = T^-T.
  const arma::mat c = cholesky_or_fail(scale);
  const arma::mat a = draw_bartlett(stream, scale.n_rows, degrees);
  const arma::mat t = times(invert_lower(c).t(), a);
  arma::mat u = times(c, invert_lower(a).t());
  component.precision = times(t, t.t());
  component.covariance = times(u, u.t());
  return u;
}

// Returns a normal draw with that precision, and a mean of precision^-1 linear_term.
arma::vec draw_normal(const arma::mat& precision, const arma::vec& linear_term,
                      Stream<double>& stream) {
  const arma::mat inverse_factor = invert_lower(cholesky_or_fail(precision));
  return inverse_factor.t() *
         (inverse_factor * linear_term + draw_normals(stream, linear_term.n_elem));
}

// These are the sums of r z' and r r', where r is beta less its regression.
struct Residuals {
  Residuals(const SufficientStatistics& statistics, const arma::mat& regression)
      : rz(statistics.bz - regression * statistics.zz),
        rr(statistics.bb - regression * statistics.bz.t() - rz * regression.t()) {}

  arma::mat rz, rr;
};

// Draws the covariance and the component's own columns together. That is a multivariate regression
// on its own regressors, of beta less its prior mean and the shared part.
void update_conjugate(Component& component, const PriorMatrices& prior,
                      const SufficientStatistics& statistics, Stream<double>& stream) {
  const arma::uword own = prior.own;
  arma::mat& regression = component.regression;
  regression.head_cols(own) = prior.centre.head_cols(own);
  const Residuals sums(statistics, regression);
  const arma::mat inverse_factor =
      invert_lower(cholesky_or_fail(statistics.zz.submat(0, 0, own - 1, own - 1) + prior.weight));
  const arma::mat explained = sums.rz.head_cols(own) * inverse_factor.t();
  const arma::mat u = draw_covariance(component, prior.degrees + statistics.zz(0, 0),
                                      prior.scale + sums.rr - explained * explained.t(), stream);
  const arma::mat noise = arma::reshape(draw_normals(stream, prior.k * own), prior.k, own);
  regression.head_cols(own) += (explained + u * noise) * inverse_factor;
}

// Draws the scale factors, the covariance and the mean, each given the others. The factors are
// drawn afresh in each sweep and integrated out in the transport move, so they are no part of the
// state. This returns each term's mean factor.
arma::vec update_half_t(Component& component, const PriorMatrices& prior,
                        const SufficientStatistics& statistics, Stream<double>& stream) {
  const ScaleFactors conditional(prior, prior.frame, component.precision, component.tau);
  arma::vec factors = 1 / conditional.rates;
  for (arma::uword f = 0; f < factors.n_elem; ++f) {
    factors[f] *= draw_gamma(stream, conditional.shapes[f]).value();
  }
  const Residuals sums(statistics, component.regression);
  const double units = statistics.zz(0, 0);
  draw_covariance(component, prior.degrees + units,
                  prior.scale + conditional.scale(factors) + sums.rr, stream);
  const arma::vec gap = component.regression.col(0) - prior.centre.col(0);
  const arma::mat mean_precision = prior.mean_precision_at(component.tau);
  component.regression.col(0) +=
      draw_normal(units * component.precision + mean_precision,
                  component.precision * sums.rz.col(0) - mean_precision * gap, stream);
  return sum_by(prior.factor_terms, prior.factor_shares % factors);
}

// Draws the global scale given the means and the mean scale `factors`, which are terms by
// components. Each factor, and each standardised square in a mean, is tau^2 times a chi-squared
// with one degree of freedom.
void update_global_scale(Population& population, const PriorMatrices& prior,
                         const arma::mat& factors, Stream<double>& stream) {
  arma::vec is_global(prior.term_sizes.n_elem, arma::fill::zeros);
  is_global.elem(prior.global_terms).ones();
  double degrees = prior.global_degrees;
  double squares = degrees * prior.global_scale * prior.global_scale;
  for (std::size_t c = 0; c < population.size(); ++c) {
    const arma::vec gap =
        (population[c].regression.col(0) - prior.centre.col(0)) % is_global.elem(prior.terms);
    degrees += arma::dot(is_global, 1 + prior.term_sizes);
    squares += arma::dot(is_global, factors.col(c)) + arma::dot(gap, prior.mean_precision * gap);
  }
  const double tau = std::sqrt(squares / (2 * draw_gamma(stream, degrees / 2).value()));
  for (Component& component : population) component.tau = tau;
}

// Draws one column at a time, which loses little because the covariates are orthogonal.
void update_shared(Population& population, const PriorMatrices& prior,
                   const std::vector<SufficientStatistics>& statistics, Stream<double>& stream) {
  for (arma::uword s = 0; s < prior.shared; ++s) {
    const arma::uword l = prior.own + s;
    const arma::span block(s * prior.k, (s + 1) * prior.k - 1);
    const arma::mat gap = population[0].regression - prior.centre;
    arma::mat precision = prior.shared_precision(block, block);
    arma::vec linear_term =
        -prior.shared_precision.cols(block).t() * gap.tail_cols(prior.shared).as_col();
    for (std::size_t c = 0; c < population.size(); ++c) {
      const Component& component = population[c];
      precision += statistics[c].zz(l, l) * component.precision;
      linear_term += component.precision *
                     (statistics[c].bz.col(l) - component.regression * statistics[c].zz.col(l));
    }
    const arma::vec change = draw_normal(precision, linear_term, stream);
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
      global_degrees(prior.global_degrees),
      global_scale(prior.global_scale),
      centre(prior.centre.data(), k, regressors),
      scale(prior.scale.data(), k, k),
      directions(prior.directions.data(), k, prior.directions.size() / k),
      frame(prior.frame.data(), k, prior.frame.size() / k),
      weight(prior.weight.data(), own, own),
      mean_precision(prior.mean_precision.data(), k, prior.mean_precision.size() / k),
      shared_precision(prior.shared_precision.data(), k * shared, k * shared),
      terms(arma::conv_to<arma::uvec>::from(prior.terms)),
      frame_factors(arma::conv_to<arma::uvec>::from(prior.frame_factors)),
      factor_terms(arma::conv_to<arma::uvec>::from(prior.factor_terms)),
      global_terms(arma::conv_to<arma::uvec>::from(prior.global_terms)),
      factor_shares(prior.factor_shares),
      concentration(prior.concentration),
      term_sizes(by_term(arma::ones(terms.n_elem))) {
  if (!half_t()) return;
  // Scaling the rows to one size avoids a loss of precision, whatever the coefficients' units.
  const arma::vec sizes = arma::sqrt(arma::sum(arma::square(directions), 1));
  inverse_directions = arma::inv(directions.each_col() / sizes);
  inverse_directions.each_row() /= sizes.t();
}

arma::vec PriorMatrices::log_sds(const arma::mat& covariance) const {
  return arma::log(
             by_term(arma::sum(times(inverse_directions, covariance) % inverse_directions, 1))) /
         2;
}

arma::vec PriorMatrices::term_scales(double tau) const {
  arma::vec scales(term_sizes.n_elem, arma::fill::ones);
  scales.elem(global_terms).fill(tau);
  return scales;
}

arma::mat PriorMatrices::mean_precision_at(double tau) const {
  const arma::vec scales = term_scales(tau).elem(terms);
  return mean_precision / (scales * scales.t());
}

arma::vec PriorMatrices::by_term(const arma::vec& values) const { return sum_by(terms, values); }

arma::mat PriorMatrices::typical_scale() const {
  return half_t() ? arma::mat(scale + directions * directions.t()) : scale;
}

ScaleFactors::ScaleFactors(const PriorMatrices& prior_, const arma::mat& frame_,
                           const arma::mat& precision, double tau)
    : prior(&prior_),
      frame(&frame_),
      nu(prior->degrees - static_cast<double>(prior->k) + 1),
      squares(sum_by(prior->frame_factors,
                     nu / 2 * arma::sum(frame_ % times(precision, frame_), 0).t())),
      term_squares(sum_by(prior->factor_terms, squares)),
      shapes(prior->factor_shares % (1 + prior->degrees * prior->term_sizes(prior->factor_terms)) /
             2),
      rates(prior->factor_shares /
                (2 * arma::square(prior->term_scales(tau).elem(prior->factor_terms))) +
            squares) {}

arma::mat ScaleFactors::scale(const arma::vec& factors) const {
  const arma::rowvec weights = nu * factors.elem(prior->frame_factors).t();
  return times(frame->each_row() % weights, frame->t());
}

arma::mat cholesky_or_fail(const arma::mat& matrix) {
  arma::mat lower;
  if (!cholesky(lower, matrix)) {
    throw Error(
        "The population's covariance is no longer positive definite.\n"
        "Centre the predictors, rescale them to similar sizes, and use `precision = \"double\"`.");
  }
  return lower;
}

double log_constant(const Component& component) {
  return std::log(component.weight) + log_determinant(cholesky_or_fail(component.precision));
}

Population starting_population(const PriorMatrices& prior, const arma::vec& centre,
                               const arma::vec& sd, Stream<double>& stream) {
  // The chains start apart, by this share of an SD, so that R-hat can show a failure to mix.
  constexpr double kStartJitter = 0.5;
  Population population(prior.concentration.n_elem);
  for (Component& component : population) {
    component = {1 / static_cast<double>(population.size()), arma::zeros(prior.k, prior.regressors),
                 arma::diagmat(arma::square(sd)), arma::diagmat(1 / arma::square(sd))};
    const arma::vec noise = kStartJitter * draw_normals(stream, prior.k);
    component.regression.col(0) =
        centre + (prior.half_t() ? arma::vec(prior.directions * noise) : arma::vec(sd % noise));
    if (!prior.half_t()) continue;
    component.covariance = prior.typical_scale();
    const arma::mat inverse_factor = invert_lower(cholesky_or_fail(component.covariance));
    component.precision = inverse_factor.t() * inverse_factor;
  }
  return population;
}

void update_population(Population& population, const PriorMatrices& prior,
                       const std::vector<SufficientStatistics>& statistics,
                       Stream<double>& stream) {
  double total = 0;
  arma::mat factors(prior.term_sizes.n_elem, population.size());
  for (std::size_t c = 0; c < population.size(); ++c) {
    if (prior.half_t()) {
      factors.col(c) = update_half_t(population[c], prior, statistics[c], stream);
    } else {
      update_conjugate(population[c], prior, statistics[c], stream);
    }
    total += population[c].weight =
        draw_gamma(stream, prior.concentration[c] + statistics[c].zz(0, 0)).value();
  }
  for (Component& component : population) component.weight /= total;
  update_shared(population, prior, statistics, stream);
  if (!prior.global_terms.empty()) update_global_scale(population, prior, factors, stream);
}

}  // namespace gpubayes::panel
