#include "models/panel/transport.h"

#include <utility>

namespace gpubayes {
namespace {

// Past pi / 2 the move overshoots the conditional mean, which offsets the population's remaining
// dependence on the units.
constexpr double kTrajectory = 2.2;
constexpr double kLongestStep = 1.6;
constexpr double kTargetAcceptance = 0.7;
// With weak data a half-t prior lets some directions be much narrower than others.
constexpr double kMostSteps = 4, kMostHalfTSteps = 8;

double count_units(const std::vector<arma::mat>& moments) {
  double units = 0;
  for (const arma::mat& bin : moments) units += bin(0, 0);
  return units;
}

}  // namespace

void Transport::measure(const Component& component) {
  if (measured_++ == 0) covariance_sum_.zeros(prior_->k, prior_->k);
  covariance_sum_ += component.covariance;
  if (prior_->half_t()) watch_sizes(component);
}

void Transport::watch_sizes(const Component& component) {
  const arma::vec sizes =
      ScaleFactors(*prior_, prior_->directions, component.precision).log_sizes();
  if (size_sums_.empty()) size_sums_.zeros(sizes.n_elem, 4);
  size_sums_ += arma::join_rows(arma::ones(sizes.n_elem), sizes, arma::square(sizes),
                                sizes - prior_->log_sds(component.covariance));
}

// A chain may spend a whole window with a term's SD near 0, and steps of that size would keep it
// there. So the `covariance` on which the basis is built gains the variance that the data can only
// just detect. Lambda then follows each term's size as loosely as that varies.
StretchLaw Transport::learn_stretch(arma::mat& covariance, const arma::mat& curvature,
                                    double units) {
  constexpr double kLeastSd = 0.01, kMostSd = 0.3;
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
          arma::sqrt(arma::clamp(variances, kLeastSd * kLeastSd, kMostSd * kMostSd))};
}

// In the basis the covariance is I and the mean curvature is diagonal, which would make the
// coordinates independent if the likelihood were normal. The directions that the data say least
// about come first, because U moves those most.
void Transport::rebuild(const std::vector<arma::mat>& curvatures,
                        const std::vector<arma::mat>& moments) {
  const arma::uword k = prior_->k;
  arma::mat curvature(k, k, arma::fill::zeros), root, rotation;
  for (std::size_t b = 0; b < moments.size(); ++b) {
    curvature += curvatures[b] * (moments[b](0, 0) / std::max(count_units(moments), 1.0));
  }
  arma::vec information;
  density_.reset();
  arma::mat covariance = covariance_sum_ / std::exchange(measured_, 0);
  const StretchLaw law = learn_stretch(covariance, curvature, count_units(moments));
  if (!curvature.is_finite() || !cholesky(root, covariance) ||
      !arma::eig_sym(information, rotation, arma::symmatl(root.t() * curvature * root))) {
    return;
  }
  density_.emplace(*prior_, root * rotation, rotation.t() * invert_lower(root), curvatures, law);

  // A first guess at the mass for each unit, from the share of its variance that the data explain.
  const arma::vec share = arma::clamp(information / (1 + information), 0.02, 1);
  arma::vec mass = arma::repmat(share, density_->moving_columns(), 1);
  for (arma::uword j = 0; j < k; ++j) {
    mass = arma::join_cols(mass, share.head(j + 1) * (share[j] + 0.5));
  }
  mass = arma::join_cols(mass, prior_->term_sizes);
  gradient_squares_ = mass;
  move_squares_ = 1 / mass;
}

int Transport::steps_wanted() const {
  const double most = prior_->half_t() ? kMostHalfTSteps : kMostSteps;
  return static_cast<int>(std::min(std::ceil(kTrajectory / std::exp(log_angle_) - 0.2), most));
}

void Transport::begin(const Component& component, const std::vector<arma::mat>& moments, int steps,
                      double gain, Stream<double>& stream) {
  if (gain > 0 && prior_->half_t()) watch_sizes(component);
  alive_ = density_ && density_->start(component, position_, stream);
  gain_ = alive_ ? gain : 0;
  if (!alive_) return;
  // The labels are held fixed, so the mass may depend on how many units the component has.
  units_ = count_units(moments) + prior_->degrees;
  scale_ = 1 / arma::sqrt(units_ * arma::sqrt(gradient_squares_ / move_squares_));
  const Pair<double> uniforms = stream.uniforms();
  leapfrog_.emplace(std::min(std::exp(log_angle_), kTrajectory / steps), uniforms.first);
  uniform_ = uniforms.second;
  steps_left_ = steps;
  momentum_ = draw_normals(stream, position_.n_elem);
  start_ = density_->evaluate(moments, gradient_) - arma::dot(momentum_, momentum_) / 2;
  momentum_ += leapfrog_->kick(true) * scale_ % gradient_;
}

void Transport::leap() {
  if (!alive_) return;
  move_ = leapfrog_->drift * scale_ % momentum_;
  position_ += move_;
  // A stretch is reflected at 0.
  for (arma::uword i = position_.n_elem - prior_->term_sizes.n_elem; i < position_.n_elem; ++i) {
    if (position_[i] < 0) momentum_[i] = -momentum_[i];
    position_[i] = std::abs(position_[i]);
  }
  alive_ = density_->move_to(position_);
}

arma::mat Transport::map(std::size_t bin) const {
  return alive_ ? density_->map(bin) : arma::zeros(prior_->k, prior_->regressors + 2 * prior_->k);
}

void Transport::land(const std::vector<arma::mat>& moments) {
  if (!alive_) return;
  const arma::vec before = gradient_;
  value_ = density_->evaluate(moments, gradient_);
  for (const arma::mat& bin : moments) value_ += bin(bin.n_rows - 1, 0);
  momentum_ += leapfrog_->kick(--steps_left_ == 0) * scale_ % gradient_;
  if (gain_ > 0) learn_mass(gradient_ - before);
}

// Each step probes the Hessian. Its weight is divided by its size, so a wild step counts as one.
void Transport::learn_mass(const arma::vec& gradient_change) {
  const double moved = arma::norm(move_ / scale_), changed = arma::norm(gradient_change % scale_);
  if (!(changed < 10 * moved && changed > 0)) return;
  const double weight = static_cast<double>(move_.n_elem) * units_ / (moved * changed);
  gradient_squares_ += weight * arma::square(gradient_change / units_);
  move_squares_ += weight * arma::square(move_);
}

bool Transport::finish(Component& component) {
  const double chance =
      alive_ ? acceptance(value_ - arma::dot(momentum_, momentum_) / 2 - start_) : 0;
  log_angle_ =
      std::clamp(log_angle_ + gain_ * (chance - kTargetAcceptance), -7.0, std::log(kLongestStep));
  if (!(uniform_ < chance)) return false;
  density_->write(component);
  return true;
}

void Transport::archive(Archive& archive, const std::vector<arma::mat>& curvatures) {
  if (archive.loading()) *this = Transport(*prior_);
  archive.number("measured", measured_);
  archive.number("log_angle", log_angle_);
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
  archive.matrix("move_squares", move_squares_);
  StretchLaw law = density_ ? density_->law() : StretchLaw();
  if (prior_->half_t()) {
    archive.matrix("stretch_centre", law.centre);
    archive.matrix("stretch_sd", law.sd);
  }
  if (archive.loading()) density_.emplace(*prior_, basis, inverse, curvatures, law);
}

}  // namespace gpubayes
