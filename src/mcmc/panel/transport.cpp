#include "mcmc/panel/transport.h"

#include <utility>

namespace gpubayes {
namespace {

// Past pi / 2 the move overshoots the conditional mean, which offsets the population's remaining
// dependence on the units.
constexpr double kTrajectory = 2.2;
constexpr double kLongestStep = 1.6;
constexpr double kTargetAcceptance = 0.7;
constexpr double kMostSteps = 4;

double count_units(const std::vector<arma::mat>& moments) {
  double units = 0;
  for (const arma::mat& bin : moments) units += bin(0, 0);
  return units;
}

}  // namespace

void Transport::measure(const Component& component) {
  if (measured_++ == 0) covariance_sum_.zeros(prior_->k, prior_->k);
  covariance_sum_ += component.covariance;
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
  const double measured = std::exchange(measured_, 0);
  if (!curvature.is_finite() || !cholesky(root, covariance_sum_ / measured) ||
      !arma::eig_sym(information, rotation, arma::symmatl(root.t() * curvature * root))) {
    return;
  }
  density_.emplace(*prior_, root * rotation, rotation.t() * invert_lower(root), curvatures);

  // A first guess at the mass for each unit, from the share of its variance that the data explain.
  const arma::vec share = arma::clamp(information / (1 + information), 0.02, 1);
  arma::vec mass = arma::repmat(share, density_->moving_columns(), 1);
  for (arma::uword j = 0; j < k; ++j) {
    mass = arma::join_cols(mass, share.head(j + 1) * (share[j] + 0.5));
  }
  gradient_squares_ = mass;
  move_squares_ = 1 / mass;
}

int Transport::steps_wanted() const {
  return static_cast<int>(
      std::min(std::ceil(kTrajectory / std::exp(log_angle_) - 0.2), kMostSteps));
}

void Transport::begin(const Component& component, const std::vector<arma::mat>& moments, int steps,
                      double gain, Stream<double>& stream) {
  alive_ = density_ && density_->start(component, position_);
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
  bool built = density_.has_value();
  archive.number("built", built);
  if (!built) return;
  arma::mat basis = density_ ? density_->basis() : arma::mat();
  arma::mat inverse = density_ ? density_->inverse_basis() : arma::mat();
  archive.matrix("basis", basis);
  archive.matrix("inverse_basis", inverse);
  archive.matrix("gradient_squares", gradient_squares_);
  archive.matrix("move_squares", move_squares_);
  if (archive.loading()) density_.emplace(*prior_, basis, inverse, curvatures);
}

}  // namespace gpubayes
