#include "models/panel/transport_density.h"

#include <utility>

namespace gpubayes {

bool Approximation::set(const arma::mat& posterior_precision, const arma::mat& linear) {
  if (!cholesky(root, posterior_precision)) return false;
  inverse_root = invert_lower(root);
  mean = times(inverse_root.t(), times(inverse_root, linear));
  return true;
}

arma::mat Approximation::to_score(const arma::mat& to_beta) const {
  return times(root.t(), arma::join_rows(-mean, to_beta));
}

arma::mat Approximation::from_score() const { return arma::join_rows(mean, inverse_root.t()); }

TransportDensity::TransportDensity(const PriorMatrices& prior, const arma::mat& basis,
                                   const arma::mat& inverse_basis,
                                   const std::vector<arma::mat>& curvatures, StretchLaw law)
    : prior_(&prior),
      k_(prior.k),
      moving_(prior.concentration.n_elem == 1 ? prior.regressors : prior.own),
      basis_(basis),
      inverse_basis_(inverse_basis),
      prior_centre_(inverse_basis * prior.centre),
      prior_scale_(inverse_basis * prior.scale * inverse_basis.t()),
      prior_directions_(inverse_basis * prior.directions),
      start_beta_(arma::join_rows(arma::zeros(k_, prior.regressors + k_), inverse_basis)),
      bins_(curvatures.size()),
      law_(std::move(law)) {
  if (prior.half_t()) inverse_directions_ = prior.inverse_directions * basis;
  for (std::size_t b = 0; b < bins_.size(); ++b) {
    bins_[b].curvature = basis.t() * curvatures[b] * basis;
  }
}

// Each bin's approximate posterior under the present population.
bool TransportDensity::condition() {
  const arma::mat linear = arma::join_rows(precision_ * regression_, basis_.t());
  for (Bin& bin : bins_) {
    if (!bin.set(bin.curvature + precision_, linear)) return false;
  }
  return true;
}

arma::mat TransportDensity::stretch(double power) const {
  const arma::rowvec factors = arma::exp(power * lambda_.elem(prior_->terms)).t();
  return times(prior_directions_.each_row() % factors, inverse_directions_);
}

// Turns the roots from those of U into those of A U.
void TransportDensity::apply_stretch() {
  if (!prior_->half_t()) return;
  root_ = times(stretch_, upper_);
  precision_root_ = times(stretch(-1).t(), precision_root_);
}

bool TransportDensity::start(const Component& component, arma::vec& position,
                             Stream<double>& stream) {
  regression_ = inverse_basis_ * component.regression;
  precision_ = times(basis_.t(), times(component.precision, basis_));
  arma::mat unstretched = precision_;
  if (prior_->half_t()) {
    lambda_ = ScaleFactors(*prior_, prior_directions_, precision_).log_sizes() - law_.centre +
              law_.sd % draw_normals(stream, law_.sd.n_elem);
    stretch_ = stretch(1);
    unstretched = times(stretch_.t(), times(precision_, stretch_));
  }
  if (!cholesky(precision_root_, unstretched) || !condition()) return false;
  root_ = upper_ = invert_lower(precision_root_).t();
  apply_stretch();
  for (Bin& bin : bins_) {
    bin.beta = start_beta_;
    bin.score = bin.to_score(inverse_basis_);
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
  if (prior_->half_t()) stretch_ = stretch(1);
  root_ = upper_;
  precision_root_ = invert_lower(upper_.t());
  apply_stretch();
  precision_ = times(precision_root_, precision_root_.t());
  if (!position.is_finite() || !condition()) return false;
  for (Bin& bin : bins_) {
    bin.beta = times(bin.inverse_root.t(), bin.score);
    bin.beta.head_cols(bin.mean.n_cols) += bin.mean;
  }
  return true;
}

arma::mat TransportDensity::map(std::size_t bin) const {
  return times(basis_, bins_[bin].beta - start_beta_);
}

// Returns the log density of the scale factors' margin, of lambda, and of the mean. Their slope in
// Q is that of an inverse Wishart with some scale, which is added to `squares`.
double TransportDensity::add_half_t(const arma::vec& mean_gap, arma::mat& squares,
                                    arma::mat& by_regression, arma::vec& by_lambda) const {
  const ScaleFactors factors(*prior_, prior_directions_, precision_);
  const arma::vec score = (factors.log_sizes() - law_.centre - lambda_) / law_.sd;
  by_lambda = score / law_.sd;
  squares += factors.scale(factors.shapes / factors.rates - by_lambda / (2 * factors.squares));
  const arma::vec gap = basis_ * mean_gap, force = prior_->mean_precision * gap;
  by_regression.col(0) -= basis_.t() * force;
  return factors.log_marginal() - (arma::dot(score, score) + arma::dot(gap, force)) / 2;
}

double TransportDensity::evaluate(const std::vector<arma::mat>& moments,
                                  arma::vec& gradient) const {
  const PriorMatrices& prior = *prior_;
  const arma::uword regressors = prior.regressors, inputs = start_beta_.n_cols;

  // The density has -tr(Q squares) / 2 and -count log det U, from the prior and from each unit.
  const arma::mat gap = regression_ - prior_centre_;
  const arma::mat weighted_gap = gap.head_cols(prior.own) * prior.weight;
  arma::mat squares = prior_scale_ + weighted_gap * gap.head_cols(prior.own).t();
  const arma::uword tied = prior.half_t() ? 0 : prior.own;  // columns whose prior depends on Q
  double count = prior.degrees + static_cast<double>(k_ + 1 + tied), value = 0;

  // The derivative by the regression is Q times `pull`. That by Q is the symmetric part of
  // by_precision - squares / 2.
  arma::mat pull(k_, regressors, arma::fill::zeros), by_precision(k_, k_, arma::fill::zeros);
  pull.head_cols(prior.own) = -weighted_gap;
  for (std::size_t b = 0; b < bins_.size(); ++b) {
    const Bin& bin = bins_[b];
    const double units = moments[b](0, 0);
    arma::mat residual = bin.beta;
    residual.head_cols(regressors) -= regression_;
    const arma::mat residual_sums = times(residual, moments[b].head_rows(inputs));
    squares += times(residual_sums, residual.t());
    count += units;
    value -= units * log_determinant(bin.root);

    // The force on each beta reaches the population through m and through R.
    const arma::mat force = times(basis_.t(), moments[b].rows(inputs, inputs + k_ - 1)) -
                            times(precision_, residual_sums);
    const arma::mat whitened = times(bin.inverse_root, force), back = bin.inverse_root.t();
    const arma::mat by_mean = times(back, whitened.head_cols(bin.mean.n_cols));
    arma::mat by_root = arma::trimatl(times(bin.score, whitened.t()));
    by_root.diag() = (by_root.diag() + units) / 2;
    arma::mat offset = -bin.mean;
    offset.head_cols(regressors) += regression_;
    pull += residual_sums.head_cols(regressors) + by_mean.head_cols(regressors);
    by_precision += times(by_mean, offset.t()) - times(back, times(by_root, bin.inverse_root));
  }
  value -= arma::accu(precision_ % squares) / 2;

  arma::mat by_regression = precision_ * pull;
  arma::vec by_lambda;
  if (prior.half_t()) value += add_half_t(gap.col(0), squares, by_regression, by_lambda);
  if (moving_ > prior.own) {
    const arma::mat shared = basis_ * gap.tail_cols(prior.shared);
    const arma::mat force =
        arma::reshape(prior.shared_precision * shared.as_col(), k_, prior.shared);
    value -= arma::accu(shared % force) / 2;
    by_regression.tail_cols(prior.shared) -= basis_.t() * force;
  }

  arma::mat by_upper =
      times(precision_, times(squares - by_precision - by_precision.t(), precision_root_));
  if (prior.half_t()) {
    // So far that is the slope in A U. The Jacobian of the stretch is det(A)^(k + 1), and that of
    // each lambda is exp(-lambda).
    const arma::vec powers = (static_cast<double>(k_ + 1) - count) * prior.term_sizes - 1;
    value += arma::dot(powers, lambda_);
    by_lambda +=
        powers +
        prior.by_term(arma::sum(
            times(prior_directions_.t(), by_upper) % times(inverse_directions_, root_), 1));
    by_upper = times(stretch_.t(), by_upper);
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
  const arma::mat root = times(basis_, root_);
  const arma::mat precision_root = times(inverse_basis_.t(), precision_root_);
  component.regression.head_cols(moving_) = basis_ * regression_.head_cols(moving_);
  component.covariance = times(root, root.t());
  component.precision = times(precision_root, precision_root.t());
}

}  // namespace gpubayes
