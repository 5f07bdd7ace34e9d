#include "models/panel/transport_density.h"

#include <utility>

namespace gpubayes::panel {

bool ApproximatePosterior::set(const arma::mat& posterior_precision, const arma::mat& linear) {
  if (!cholesky(factor, posterior_precision)) return false;
  inverse_factor = invert_lower(factor);
  mean = times(inverse_factor.t(), times(inverse_factor, linear));
  return true;
}

arma::mat ApproximatePosterior::to_standardised(const arma::mat& to_beta) const {
  return times(factor.t(), arma::join_rows(-mean, to_beta));
}

arma::mat ApproximatePosterior::from_standardised() const {
  return arma::join_rows(mean, inverse_factor.t());
}

TransportDensity::TransportDensity(const PriorMatrices& prior, const arma::mat& basis,
                                   const arma::mat& inverse_basis,
                                   const std::vector<arma::mat>& curvatures,
                                   LambdaConditional conditional)
    : prior_(&prior),
      k_(prior.k),
      moving_(prior.concentration.n_elem == 1 ? prior.regressors : prior.own),
      basis_(basis),
      inverse_basis_(inverse_basis),
      prior_centre_(inverse_basis * prior.centre),
      prior_scale_(inverse_basis * prior.scale * inverse_basis.t()),
      prior_directions_(inverse_basis * prior.directions),
      prior_frame_(inverse_basis * prior.frame),
      start_beta_(arma::join_rows(arma::zeros(k_, prior.regressors + k_), inverse_basis)),
      bins_(curvatures.size()),
      conditional_(std::move(conditional)) {
  if (prior.half_t()) inverse_directions_ = prior.inverse_directions * basis;
  for (std::size_t b = 0; b < bins_.size(); ++b) {
    bins_[b].curvature = basis.t() * curvatures[b] * basis;
  }
}

// Sets each bin's approximate posterior under the present population.
bool TransportDensity::set_posteriors() {
  const arma::mat linear = arma::join_rows(precision_ * regression_, basis_.t());
  for (Bin& bin : bins_) {
    if (!bin.set(bin.curvature + precision_, linear)) return false;
  }
  return true;
}

arma::mat TransportDensity::scaling(double power) const {
  const arma::rowvec factors = arma::exp(power * lambda_.elem(prior_->terms)).t();
  return times(prior_directions_.each_row() % factors, inverse_directions_);
}

// Turns the factors from those of U into those of A U.
void TransportDensity::apply_scaling() {
  if (!prior_->half_t()) return;
  covariance_factor_ = times(scaling_, upper_);
  precision_factor_ = times(scaling(-1).t(), precision_factor_);
}

bool TransportDensity::start(const Component& component, arma::vec& position,
                             Stream<double>& stream) {
  regression_ = inverse_basis_ * component.regression;
  precision_ = times(basis_.t(), times(component.precision, basis_));
  arma::mat unscaled = precision_;
  if (prior_->half_t()) {
    tau_ = component.tau;
    lambda_ = ScaleFactors(*prior_, prior_frame_, precision_, tau_).log_sizes() -
              conditional_.centre + conditional_.sd % draw_normals(stream, conditional_.sd.n_elem);
    scaling_ = scaling(1);
    unscaled = times(scaling_.t(), times(precision_, scaling_));
  }
  if (!cholesky(precision_factor_, unscaled) || !set_posteriors()) return false;
  covariance_factor_ = upper_ = invert_lower(precision_factor_).t();
  apply_scaling();
  for (Bin& bin : bins_) {
    bin.beta = start_beta_;
    bin.standardised = bin.to_standardised(inverse_basis_);
  }

  position.set_size(dimension());
  double* next = std::copy_n(regression_.begin(), moving_ * k_, position.begin());
  for (arma::uword j = 0; j < k_; ++j) {
    next = std::copy_n(upper_.colptr(j), j, next);
    *next++ = std::log(upper_(j, j));
  }
  for (const double lambda : lambda_) *next++ = std::exp(lambda);
  return true;
}

bool TransportDensity::move_to(const arma::vec& position) {
  std::copy_n(position.begin(), moving_ * k_, regression_.begin());
  const double* next = position.begin() + moving_ * k_;
  for (arma::uword j = 0; j < k_; next += ++j) {
    std::copy_n(next, j, upper_.colptr(j));
    upper_(j, j) = std::exp(next[j]);
  }
  for (double& lambda : lambda_) lambda = std::log(*next++);
  if (prior_->half_t()) scaling_ = scaling(1);
  covariance_factor_ = upper_;
  precision_factor_ = invert_lower(upper_.t());
  apply_scaling();
  precision_ = times(precision_factor_, precision_factor_.t());
  if (!position.is_finite() || !set_posteriors()) return false;
  for (Bin& bin : bins_) {
    bin.beta = times(bin.inverse_factor.t(), bin.standardised);
    bin.beta.head_cols(bin.mean.n_cols) += bin.mean;
  }
  return true;
}

arma::mat TransportDensity::map(std::size_t bin) const {
  return times(basis_, bins_[bin].beta - start_beta_);
}

// Returns the log density of the scale factors' margin, of lambda, and of the mean. Their
// derivative by Q is that of an inverse Wishart with some scale, which is added to `squares`.
double TransportDensity::add_half_t(const arma::vec& mean_gap, arma::mat& squares,
                                    arma::mat& by_regression, arma::vec& by_lambda) const {
  const ScaleFactors factors(*prior_, prior_frame_, precision_, tau_);
  const arma::vec residual =
      (factors.log_sizes() - conditional_.centre - lambda_) / conditional_.sd;
  by_lambda = residual / conditional_.sd;
  const arma::vec by_squares = by_lambda / (2 * factors.term_squares);
  squares += factors.scale(factors.shapes / factors.rates - by_squares.elem(prior_->factor_terms));
  const arma::vec gap = basis_ * mean_gap, weighted = prior_->mean_precision_at(tau_) * gap;
  by_regression.col(0) -= basis_.t() * weighted;
  return factors.log_marginal() - (arma::dot(residual, residual) + arma::dot(gap, weighted)) / 2;
}

double TransportDensity::evaluate(const std::vector<arma::mat>& cross_products,
                                  arma::vec& gradient) const {
  const PriorMatrices& prior = *prior_;
  const arma::uword regressors = prior.regressors, inputs = start_beta_.n_cols;

  // The density has -tr(Q squares) / 2 and -count log det U, from the prior and from each unit.
  const arma::mat gap = regression_ - prior_centre_;
  const arma::mat weighted_gap = gap.head_cols(prior.own) * prior.weight;
  arma::mat squares = prior_scale_ + weighted_gap * gap.head_cols(prior.own).t();
  // The prior of these columns of the regression depends on Q.
  const arma::uword conjugate_columns = prior.half_t() ? 0 : prior.own;
  double count = prior.degrees + static_cast<double>(k_ + 1 + conjugate_columns), value = 0;

  // A name by_x is the derivative with respect to x. That by the regression is Q times
  // `weighted_residuals`. That by Q is the symmetric part of by_precision - squares / 2.
  arma::mat weighted_residuals(k_, regressors, arma::fill::zeros),
      by_precision(k_, k_, arma::fill::zeros);
  weighted_residuals.head_cols(prior.own) = -weighted_gap;
  for (std::size_t b = 0; b < bins_.size(); ++b) {
    const Bin& bin = bins_[b];
    const double units = cross_products[b](0, 0);
    arma::mat residual = bin.beta;
    residual.head_cols(regressors) -= regression_;
    const arma::mat residual_sums = times(residual, cross_products[b].head_rows(inputs));
    squares += times(residual_sums, residual.t());
    count += units;
    value -= units * log_determinant(bin.factor);

    // The gradient by each beta reaches the population through m and through R.
    const arma::mat by_beta = times(basis_.t(), cross_products[b].rows(inputs, inputs + k_ - 1)) -
                              times(precision_, residual_sums);
    const arma::mat whitened = times(bin.inverse_factor, by_beta),
                    inverse_transposed = bin.inverse_factor.t();
    const arma::mat by_mean = times(inverse_transposed, whitened.head_cols(bin.mean.n_cols));
    arma::mat by_factor = arma::trimatl(times(bin.standardised, whitened.t()));
    by_factor.diag() = (by_factor.diag() + units) / 2;
    arma::mat offset = -bin.mean;
    offset.head_cols(regressors) += regression_;
    weighted_residuals += residual_sums.head_cols(regressors) + by_mean.head_cols(regressors);
    by_precision += times(by_mean, offset.t()) -
                    times(inverse_transposed, times(by_factor, bin.inverse_factor));
  }
  value -= arma::accu(precision_ % squares) / 2;

  arma::mat by_regression = precision_ * weighted_residuals;
  arma::vec by_lambda;
  if (prior.half_t()) value += add_half_t(gap.col(0), squares, by_regression, by_lambda);
  if (moving_ > prior.own) {
    const arma::mat shared = basis_ * gap.tail_cols(prior.shared);
    const arma::mat weighted =
        arma::reshape(prior.shared_precision * shared.as_col(), k_, prior.shared);
    value -= arma::accu(shared % weighted) / 2;
    by_regression.tail_cols(prior.shared) -= basis_.t() * weighted;
  }

  arma::mat by_upper =
      times(precision_, times(squares - by_precision - by_precision.t(), precision_factor_));
  if (prior.half_t()) {
    // So far that is the derivative by A U. The Jacobian of the scaling is det(A)^(k + 1), and that
    // of each lambda is exp(-lambda).
    const arma::vec powers = (static_cast<double>(k_ + 1) - count) * prior.term_sizes - 1;
    value += arma::dot(powers, lambda_);
    by_lambda +=
        powers + prior.by_term(arma::sum(times(prior_directions_.t(), by_upper) %
                                             times(inverse_directions_, covariance_factor_),
                                         1));
    by_upper = times(scaling_.t(), by_upper);
  }
  gradient.set_size(dimension());
  double* next = std::copy_n(by_regression.begin(), moving_ * k_, gradient.begin());
  for (arma::uword j = 0; j < k_; ++j) {
    // The Jacobian of these coordinates has U(j, j) to the power j + 2.
    const double power = static_cast<double>(j + 2) - count;
    value += power * std::log(upper_(j, j));
    next = std::copy_n(by_upper.colptr(j), j, next);
    *next++ = by_upper(j, j) * upper_(j, j) + power;
  }
  for (arma::uword t = 0; t < lambda_.n_elem; ++t) *next++ = by_lambda[t] * std::exp(-lambda_[t]);
  return value;
}

void TransportDensity::write(Component& component) const {
  const arma::mat factor = times(basis_, covariance_factor_);
  const arma::mat precision_factor = times(inverse_basis_.t(), precision_factor_);
  component.regression.head_cols(moving_) = basis_ * regression_.head_cols(moving_);
  component.covariance = times(factor, factor.t());
  component.precision = times(precision_factor, precision_factor.t());
}

}  // namespace gpubayes::panel
