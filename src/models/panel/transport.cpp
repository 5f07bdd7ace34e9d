#include "models/panel/transport.h"

#include <utility>

namespace gpubayes::panel {
namespace {

// Past a length of pi / 2 the move overshoots the conditional mean, which offsets the population's
// remaining dependence on the units.
constexpr double kTransportLength = 2.2;
// Each step is a pass over the data, so the target is low. The leapfrog's kick, tan(step / 2),
// grows quickly past the longest step, and the shortest only stops the adaptation from running
// away.
constexpr double kTransportTargetAcceptProb = 0.7;
constexpr double kMaxTransportStepSize = 1.6, kMinTransportLogStepSize = -7;
// A trajectory may fall short by this share of a step, rather than take one more.
constexpr double kStepShortfall = 0.2;
// These bound the cost of a sweep. With weak data, a half-t prior lets some directions be much
// narrower than others.
constexpr double kMaxTransportSteps = 4, kMaxHalfTSteps = 8;

double count_units(const std::vector<arma::mat>& cross_products) {
  double units = 0;
  for (const arma::mat& bin : cross_products) units += bin(0, 0);
  return units;
}

}  // namespace

void TransportMove::add_to_window(const Component& component) {
  if (window_states_++ == 0) covariance_sum_.zeros(prior_->k, prior_->k);
  covariance_sum_ += component.covariance;
  if (prior_->half_t()) add_log_sizes(component);
}

void TransportMove::add_log_sizes(const Component& component) {
  const arma::vec sizes =
      ScaleFactors(*prior_, prior_->frame, component.precision, component.tau).log_sizes();
  if (size_sums_.empty()) size_sums_.zeros(sizes.n_elem, 4);
  size_sums_ += arma::join_rows(arma::ones(sizes.n_elem), sizes, arma::square(sizes),
                                sizes - prior_->log_sds(component.covariance));
}

// A chain may spend a whole window with a term's SD near 0, and steps of that size would keep it
// there. So the `covariance` on which the basis is built gains the variance that the data can only
// just detect. The spread of each lambda follows that of its term's log size.
LambdaConditional TransportMove::adapt_lambda_conditional(arma::mat& covariance,
                                                          const arma::mat& curvature,
                                                          double units) {
  // A small SD ties lambda to the covariance, and a large one lets U leave the size that suits its
  // mass.
  constexpr double kMinSd = 0.01, kMaxSd = 0.3;
  if (size_sums_.empty()) return {};
  const arma::mat means = size_sums_.each_col() / size_sums_.col(0);
  size_sums_.reset();
  const arma::mat& directions = prior_->directions;
  const arma::vec information =
      prior_->by_term(arma::sum(directions % (curvature * directions), 0).t());
  const arma::vec detectable = 1 / (1 + information % arma::sqrt(2 * units / prior_->term_sizes));
  covariance += directions * arma::diagmat(detectable.elem(prior_->terms)) * directions.t();
  const arma::vec variances = 2 * (means.col(2) - arma::square(means.col(1)));
  return {means.col(3) + prior_->log_sds(covariance),
          arma::sqrt(arma::clamp(variances, kMinSd * kMinSd, kMaxSd * kMaxSd))};
}

// In the basis the covariance is I and the mean curvature is diagonal, which would make the
// coordinates independent if the likelihood were normal. The directions that the data say least
// about come first, because U moves those most.
void TransportMove::end_window(const std::vector<arma::mat>& curvatures,
                               const std::vector<arma::mat>& cross_products) {
  const arma::uword k = prior_->k;
  arma::mat curvature(k, k, arma::fill::zeros), factor, rotation;
  for (std::size_t b = 0; b < cross_products.size(); ++b) {
    curvature +=
        curvatures[b] * (cross_products[b](0, 0) / std::max(count_units(cross_products), 1.0));
  }
  arma::vec information;
  density_.reset();
  arma::mat covariance = covariance_sum_ / std::exchange(window_states_, 0);
  const LambdaConditional conditional =
      adapt_lambda_conditional(covariance, curvature, count_units(cross_products));
  if (!curvature.is_finite() || !cholesky(factor, covariance) ||
      !arma::eig_sym(information, rotation, arma::symmatl(factor.t() * curvature * factor))) {
    return;
  }
  density_.emplace(*prior_, factor * rotation, rotation.t() * invert_lower(factor), curvatures,
                   conditional);

  // The first guess at the mass for each unit comes from the share of its variance that the data
  // explain. A floor and an offset keep it from vanishing with that share, or with its square.
  constexpr double kMinShare = 0.02, kMassOffset = 0.5;
  const arma::vec share = arma::clamp(information / (1 + information), kMinShare, 1);
  arma::vec mass = arma::repmat(share, density_->moving_columns(), 1);
  for (arma::uword j = 0; j < k; ++j) {
    mass = arma::join_cols(mass, share.head(j + 1) * (share[j] + kMassOffset));
  }
  mass = arma::join_cols(mass, prior_->term_sizes);
  gradient_squares_ = mass;
  drift_squares_ = 1 / mass;
}

int TransportMove::steps_needed() const {
  const double max_steps = prior_->half_t() ? kMaxHalfTSteps : kMaxTransportSteps;
  return static_cast<int>(
      std::min(std::ceil(kTransportLength / std::exp(log_step_size_) - kStepShortfall), max_steps));
}

void TransportMove::begin(const Component& component, const std::vector<arma::mat>& cross_products,
                          int steps, double gain, Stream<double>& stream) {
  if (gain > 0 && prior_->half_t()) add_log_sizes(component);
  failed_ = !density_ || !density_->start(component, position_, stream);
  gain_ = failed_ ? 0 : gain;
  if (failed_) return;
  // The labels are held fixed, so the mass may depend on how many units the component has.
  units_ = count_units(cross_products) + prior_->degrees;
  mass_.scales = 1 / arma::sqrt(units_ * arma::sqrt(gradient_squares_ / drift_squares_));
  log_density_ = density_->evaluate(cross_products, gradient_);
  const double step_size = std::min(std::exp(log_step_size_), kTransportLength / steps);
  trajectory_.begin(mass_, &stream, step_size, steps, {log_density_}, gradient_);
}

void TransportMove::drift() {
  if (failed_) return;
  last_drift_ = trajectory_.drift(mass_);
  position_ += last_drift_;
  // The terms' scales are reflected at 0.
  for (arma::uword i = position_.n_elem - prior_->term_sizes.n_elem; i < position_.n_elem; ++i) {
    if (position_[i] < 0) trajectory_.reflect(i, 0);
    position_[i] = std::abs(position_[i]);
  }
  failed_ = !density_->move_to(position_);
}

arma::mat TransportMove::map(std::size_t bin) const {
  if (failed_) return arma::zeros(prior_->k, prior_->regressors + 2 * prior_->k);
  return density_->map(bin);
}

void TransportMove::kick(const std::vector<arma::mat>& cross_products) {
  if (failed_) return;
  const arma::vec before = gradient_;
  log_density_ = density_->evaluate(cross_products, gradient_);
  // The last feature times the constant regressor is the change in log likelihood.
  for (const arma::mat& bin : cross_products) log_density_ += bin(bin.n_rows - 1, 0);
  trajectory_.kick(mass_, gradient_);
  if (gain_ > 0) adapt_mass(gradient_ - before);
}

// A step's change in gradient is about the Hessian times its change in position. Its weight is
// divided by its size, so a long step counts for no more than a short one.
void TransportMove::adapt_mass(const arma::vec& gradient_change) {
  // A step that meets this many times the expected curvature has diverged, and is left out.
  constexpr double kMaxCurvatureRatio = 10;
  const double moved = arma::norm(last_drift_ / mass_.scales);
  const double changed = arma::norm(gradient_change % mass_.scales);
  if (!(changed < kMaxCurvatureRatio * moved && changed > 0)) return;
  const double weight = static_cast<double>(last_drift_.n_elem) * units_ / (moved * changed);
  gradient_squares_ += weight * arma::square(gradient_change / units_);
  drift_squares_ += weight * arma::square(last_drift_);
}

bool TransportMove::finish(Component& component) {
  const double accept_prob =
      failed_ ? 0 : acceptance_probability(trajectory_.log_ratio(mass_, {log_density_})[0]);
  const StepSizeRule rule{kTransportTargetAcceptProb, std::log(kMaxTransportStepSize),
                          kMinTransportLogStepSize};
  log_step_size_ = rule.update(log_step_size_, accept_prob, gain_);
  if (failed_ || !trajectory_.accepts(0, accept_prob)) return false;
  density_->write(component);
  return true;
}

void TransportMove::archive(Archive& archive, const std::vector<arma::mat>& curvatures) {
  if (archive.loading()) *this = TransportMove(*prior_);
  archive.number("measured", window_states_);
  archive.number("log_angle", log_step_size_);
  archive.matrix("covariance_sum", covariance_sum_);
  if (prior_->half_t()) archive.matrix("size_sums", size_sums_);
  bool built = density_.has_value();
  archive.number("built", built);
  if (!built) return;
  arma::mat basis = density_ ? density_->basis() : arma::mat();
  arma::mat inverse = density_ ? density_->inverse_basis() : arma::mat();
  archive.matrix("basis", basis);
  archive.matrix("inverse_basis", inverse);
  archive.matrix("gradient_squares", gradient_squares_);
  archive.matrix("move_squares", drift_squares_);
  LambdaConditional conditional = density_ ? density_->conditional() : LambdaConditional();
  if (prior_->half_t()) {
    archive.matrix("stretch_centre", conditional.centre);
    archive.matrix("stretch_sd", conditional.sd);
  }
  if (archive.loading()) density_.emplace(*prior_, basis, inverse, curvatures, conditional);
}

}  // namespace gpubayes::panel
