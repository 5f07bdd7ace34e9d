#include "mcmc/panel/transport_density.h"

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
                                   const std::vector<arma::mat>& curvatures)
    : prior_(&prior),
      k_(prior.k),
      moving_(prior.concentration.n_elem == 1 ? prior.regressors : prior.own),
      basis_(basis),
      inverse_basis_(inverse_basis),
      prior_centre_(inverse_basis * prior.centre),
      prior_scale_(inverse_basis * prior.scale * inverse_basis.t()),
      start_beta_(arma::join_rows(arma::zeros(k_, prior.regressors + k_), inverse_basis)),
      bins_(curvatures.size()) {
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

bool TransportDensity::start(const Component& component, arma::vec& position) {
  regression_ = inverse_basis_ * component.regression;
  precision_ = times(basis_.t(), times(component.precision, basis_));
  if (!cholesky(precision_root_, precision_) || !condition()) return false;
  upper_ = invert_lower(precision_root_).t();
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
  return true;
}

bool TransportDensity::move_to(const arma::vec& position) {
  std::copy_n(position.begin(), moving_ * k_, regression_.begin());
  const double* next = position.begin() + moving_ * k_;
  for (arma::uword j = 0; j < k_; next += ++j) {
    std::copy_n(next, j, upper_.colptr(j));
    upper_(j, j) = std::exp(next[j]);
  }
  precision_root_ = invert_lower(upper_.t());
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

double TransportDensity::evaluate(const std::vector<arma::mat>& moments,
                                  arma::vec& gradient) const {
  const PriorMatrices& prior = *prior_;
  const arma::uword regressors = prior.regressors, inputs = start_beta_.n_cols;

  // The density has -tr(Q squares) / 2 and -count log det U, from the prior and from each unit.
  const arma::mat gap = regression_ - prior_centre_;
  const arma::mat weighted_gap = gap.head_cols(prior.own) * prior.weight;
  arma::mat squares = prior_scale_ + weighted_gap * gap.head_cols(prior.own).t();
  double count = prior.degrees + static_cast<double>(k_ + 1 + prior.own), value = 0;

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
  if (moving_ > prior.own) {
    const arma::mat shared = basis_ * gap.tail_cols(prior.shared);
    const arma::mat force =
        arma::reshape(prior.shared_precision * shared.as_col(), k_, prior.shared);
    value -= arma::accu(shared % force) / 2;
    by_regression.tail_cols(prior.shared) -= basis_.t() * force;
  }

  const arma::mat by_upper =
      times(precision_, times(squares - by_precision - by_precision.t(), precision_root_));
  gradient.set_size(dimension());
  double* next = std::copy_n(by_regression.begin(), moving_ * k_, gradient.begin());
  for (arma::uword j = 0; j < k_; ++j) {
    // The Jacobian of these coordinates has U(j, j) to the power j + 2.
    const double power = static_cast<double>(j + 2) - count;
    value += power * std::log(upper_(j, j));
    next = std::copy_n(by_upper.colptr(j), j, next);
    *next++ = by_upper(j, j) * upper_(j, j) + power;
  }
  return value;
}

void TransportDensity::write(Component& component) const {
  const arma::mat root = times(basis_, upper_);
  const arma::mat precision_root = times(inverse_basis_.t(), precision_root_);
  component.regression.head_cols(moving_) = basis_ * regression_.head_cols(moving_);
  component.covariance = times(root, root.t());
  component.precision = times(precision_root, precision_root.t());
}

}  // namespace gpubayes
