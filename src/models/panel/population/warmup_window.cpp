#include "models/panel/population/warmup_window.h"

#include <utility>

namespace gpubayes::panel {

void WarmupWindow::add(const Component& component) {
  if (states_++ == 0) covariance_sum_.zeros(prior_->k, prior_->k);
  covariance_sum_ += component.covariance;
  add_sizes(component);
}

void WarmupWindow::add_sizes(const Component& component) {
  if (!prior_->half_t()) return;
  const arma::vec sizes = prior_->log_sizes(component.precision);
  if (size_sums_.empty()) size_sums_.zeros(sizes.n_elem, 4);
  size_sums_ += arma::join_rows(arma::ones(sizes.n_elem), sizes, arma::square(sizes),
                                sizes - prior_->log_sds(component.covariance));
}

// A chain may spend a whole window with a term's SD near 0, and steps of that size would keep it
// there. So the `covariance` on which the basis is built gains the variance that the data can only
// just detect. The spread of each lambda follows that of its term's log size.
void WarmupWindow::tune_lambdas(arma::mat& covariance, const arma::mat& curvature, double units,
                                TransportTuning& tuning) {
  // A small SD ties lambda to the covariance, and a large one lets U leave the size that suits its
  // mass.
  constexpr double kMinSd = 0.01, kMaxSd = 0.3;
  const arma::mat means = size_sums_.each_col() / size_sums_.col(0);
  size_sums_.reset();
  const arma::mat& directions = prior_->directions;
  const arma::vec information =
      prior_->by_term(arma::sum(directions % (curvature * directions), 0).t());
  const arma::vec detectable = 1 / (1 + information % arma::sqrt(2 * units / prior_->term_sizes));
  covariance += directions * arma::diagmat(detectable.elem(prior_->terms)) * directions.t();
  const arma::vec variances = 2 * (means.col(2) - arma::square(means.col(1)));
  tuning.lambda_centre = means.col(3) + prior_->log_sds(covariance);
  tuning.lambda_sd = arma::sqrt(arma::clamp(variances, kMinSd * kMinSd, kMaxSd * kMaxSd));
}

// In the basis the covariance is I and the mean curvature is diagonal, which would make the
// coordinates independent if the likelihood were normal. The directions that the data say least
// about come first, because U moves those most.
std::optional<TransportTuning> WarmupWindow::end(const arma::mat& curvature, double units) {
  if (states_ == 0) return std::nullopt;
  TransportTuning tuning;
  arma::mat covariance = covariance_sum_ / std::exchange(states_, 0), factor, rotation;
  if (prior_->half_t()) tune_lambdas(covariance, curvature, units, tuning);
  arma::vec information;
  if (!curvature.is_finite() || !cholesky(factor, covariance) ||
      !arma::eig_sym(information, rotation, arma::symmatl(factor.t() * curvature * factor))) {
    return std::nullopt;
  }
  tuning.basis = factor * rotation;
  tuning.inverse_basis = rotation.t() * invert_lower(factor);

  // The first guess at the mass for each unit comes from the share of its variance that the data
  // explain. A floor and an offset keep it from vanishing with that share, or with its square.
  constexpr double kMinShare = 0.02, kMassOffset = 0.5;
  const arma::vec share = arma::clamp(information / (1 + information), kMinShare, 1);
  arma::vec mass = arma::repmat(share, prior_->moving_columns(), 1);
  for (arma::uword j = 0; j < prior_->k; ++j) {
    mass = arma::join_cols(mass, share.head(j + 1) * (share[j] + kMassOffset));
  }
  tuning.gradient_squares = arma::join_cols(mass, prior_->term_sizes);
  tuning.drift_squares = 1 / tuning.gradient_squares;
  return tuning;
}

void WarmupWindow::archive(Archive& archive, double& log_step_size) {
  if (archive.loading()) *this = WarmupWindow(*prior_);
  archive.number("measured", states_);
  archive.number("log_angle", log_step_size);
  archive.matrix("covariance_sum", covariance_sum_);
  if (!prior_->half_t()) return;
  archive.matrix("size_sums", size_sums_);
  if (states_ > 0 && size_sums_.empty()) Archive::refuse("size_sums");
}

}  // namespace gpubayes::panel
