#include "models/regression/transport.h"

namespace gpubayes::glm {

// With about one row a level, gaussian data fix only sigma^2 + sd^2, a thin curved ridge. The shear
// to log sqrt(sigma^2 + sd^2) and log(sd / sigma) straightens it, and its Jacobian is 1.
Transport::Transport(State& state, Likelihood& likelihood, Effects* effects, bool with_coefficients)
    : state_(&state),
      likelihood_(&likelihood),
      effects_(effects),
      columns_(with_coefficients ? state.model->columns : 0),
      aux_(state.model->family.has_aux ? 1 : 0),
      thetas_(effects == nullptr ? 0 : count_parameters(effects->blocks())),
      hessians_(size(), size(), arma::fill::zeros) {
  const Model& model = *state.model;
  if (effects != nullptr && thetas_ == 1 && model.family.quadratic) {
    const Grouping& grouping = model.groupings[effects->index()];
    sheared_ = model.rows < 1.5 * grouping.levels &&
               std::all_of(grouping.z, grouping.z + model.rows, [](double z) { return z == 1; });
  }
}

void Transport::move(Phase phase) {
  Point point = begin(state_->model->family.quadratic);
  // A climb takes any gain in density. A long leap could make that gain on the effects and still
  // end at a singular covariance, so while climbing the scales and correlations may not go far.
  constexpr double kLongestClimb = 3;
  const arma::mat scales = point.position.tail_rows(aux_ + thetas_);
  const auto density = [&](Point& next) {
    evaluate(next);
    if (!phase.climbing) return;
    const arma::rowvec reach =
        arma::max(arma::abs(next.position.tail_rows(aux_ + thetas_) - scales), 0);
    next.value.elem(arma::find(reach > kLongestClimb)).fill(-infinity<double>());
  };
  hamiltonian_.move(point, density, mass_, state_->streams, phase);
  // A loosely known log SD has a long left tail, along which short trajectories only diffuse. A
  // shape or a dispersion has the same on its right, if its prior is that of an SD's inverse
  // square.
  constexpr double kLoose = 0.2;
  constexpr int kStrides = 2;
  const arma::uword first =
      columns_ + (state_->model->aux_prior.kind == Prior::kInverseRoot ? 0 : aux_);
  const arma::uword end = columns_ + aux_ + (effects_ == nullptr ? 0 : effects_->width());
  for (arma::uword row = first; row < end; ++row) {
    for (int turn = 0; turn < kStrides && spreads_[row] > kLoose; ++turn) stride(point, row);
  }
  finish(point);
}

// A Metropolis step of one coordinate. Its length is Laplace, so some are long.
void Transport::stride(Point& point, arma::uword row) {
  Point next = point;
  for (int chain = 0; chain < kChains; ++chain) {
    const Pair<double> uniforms = state_->streams[chain].uniforms();
    next.position(row, chain) +=
        std::min(4 * spreads_[row], 2.0) * std::log(uniforms.first / uniforms.second);
  }
  evaluate(next);
  for (int chain = 0; chain < kChains; ++chain) {
    if (accepts(next.value[chain] - point.value[chain], state_->streams[chain]))
      point.take(next, chain);
  }
}

Point Transport::begin(bool afresh) {
  Point point{arma::mat(size(), kChains, arma::fill::none), {}, {}};
  if (columns_ > 0) point.position.head_rows(columns_) = state_->beta;
  if (aux_ > 0) point.position.row(columns_) = state_->log_aux;
  if (effects_ != nullptr) {
    point.position.tail_rows(thetas_) = state_->theta[effects_->index()];
    effects_->anchor(*state_, afresh);
  }
  if (sheared_) {
    point.position.row(columns_ + 1) -= state_->log_aux;
    point.position.row(columns_) +=
        arma::log1p(arma::exp(2 * point.position.row(columns_ + 1))) / 2;
  }
  evaluate(point);
  return point;
}

Transport::Parameters Transport::unpack(const arma::mat& position) const {
  Parameters at{columns_ > 0 ? position.head_rows(columns_).eval() : state_->beta,
                aux_ > 0 ? position.row(columns_).eval() : state_->log_aux,
                thetas_ > 0 ? position.tail_rows(thetas_).eval() : arma::mat(0, kChains)};
  if (sheared_) {
    at.log_aux -= arma::log1p(arma::exp(2 * at.theta)) / 2;
    at.theta += at.log_aux;
  }
  return at;
}

void Transport::evaluate(Point& point) {
  const Parameters at = unpack(point.position);
  point.gradient.zeros(size(), kChains);
  point.value.zeros(kChains);
  std::vector<Covariance> covariances;
  if (effects_ != nullptr) covariances = effects_->place(*state_, at.beta, at.log_aux, at.theta);
  likelihood_->pass(at.beta, at.log_aux,
                    columns_ > 0 ? Likelihood::kGradient : Likelihood::kScores);
  if (effects_ != nullptr) add_effects(point, at, covariances);

  arma::mat rows = likelihood_->totals();
  for (int chain = 0; chain < kChains; ++chain) rows.col(chain) *= state_->scale(at.log_aux[chain]);
  point.value += rows.row(Rows::kLogLik);
  if (columns_ > 0) {
    arma::mat slope;
    point.value += state_->coefficient_density(at.beta, slope);
    point.gradient.head_rows(columns_) += slope + rows.tail_rows(columns_);
  }
  if (aux_ > 0) {
    point.gradient.row(columns_) +=
        rows.row(Rows::kAuxSlope) + state_->model->family.scale_power * rows.row(Rows::kLogLik);
    add_aux(point, at);
  }
  if (sheared_) {
    point.gradient.row(columns_) += point.gradient.row(columns_ + 1);
    point.gradient.row(columns_ + 1) -=
        point.gradient.row(columns_) / (1 + arma::exp(-2 * point.position.row(columns_ + 1)));
  }
}

void Transport::add_effects(Point& point, const Parameters& at,
                            const std::vector<Covariance>& covariances) {
  const arma::mat sums = effects_->pull_back();
  const int width = effects_->width();
  for (int chain = 0; chain < kChains; ++chain) {
    arma::mat precision_slope(width, width);
    for (int i = 0; i < width; ++i) {
      for (int j = 0; j <= i; ++j) {
        precision_slope(i, j) = precision_slope(j, i) =
            sums(Levels::kPrecisionSlope + triangle(i) + j, chain);
      }
    }
    arma::vec prior_slope(thetas_, arma::fill::zeros);
    point.value[chain] += sums(Levels::kValue, chain) +
                          effects_->levels() * covariances[chain].log_normaliser() +
                          covariance_density(effects_->blocks(), at.theta.colptr(chain),
                                             at.log_aux[chain], prior_slope.memptr());
    point.gradient.col(chain).tail(thetas_) =
        prior_slope + covariances[chain].pull_back(precision_slope, effects_->levels());
    // decov() depends on the SDs only through their ratios to the auxiliary parameter.
    const bool relative = effects_->blocks()[0].sds.empty();
    if (aux_ > 0) {
      point.gradient(columns_, chain) =
          state_->model->family.scale_power * sums(Levels::kScaleSlope, chain) -
          (relative ? arma::accu(prior_slope.head(width)) : 0);
    }
  }
  if (columns_ > 0) point.gradient.head_rows(columns_) = sums.tail_rows(columns_);
}

void Transport::add_aux(Point& point, const Parameters& at) const {
  for (int chain = 0; chain < kChains; ++chain) {
    const auto density = [&](double log_aux) {
      return state_->aux_density(chain, log_aux, effects_ == nullptr ? -1 : effects_->index());
    };
    point.value[chain] += density(at.log_aux[chain]);
    point.gradient(columns_, chain) += central_difference(density, at.log_aux[chain]);
  }
}

void Transport::finish(const Point& point) {
  const Parameters at = unpack(point.position);
  if (effects_ != nullptr) {
    effects_->place(*state_, at.beta, at.log_aux, at.theta);
    state_->theta[effects_->index()] = at.theta;
  }
  state_->beta = at.beta;
  state_->log_aux = at.log_aux;
}

void Transport::measure(bool climbing) {
  constexpr double kStep = 1e-3;
  const Point point = begin(false);
  const double noise = 1 / std::sqrt(state_->scale(arma::mean(state_->log_aux)));
  const arma::mat precisions = state_->mean_precisions(state_->beta);
  arma::mat hessian(size(), size());
  for (arma::uword i = 0; i < size(); ++i) {
    const double step = kStep * (i < columns_ ? noise / state_->model->spread[i] : 1);
    Point next = point;
    next.position.row(i) += step;
    evaluate(next);
    hessian.col(i) = arma::mean(point.gradient - next.gradient, 1) / step;
    // A t's tail is convex, so its mean precision takes the place of its curvature.
    if (i < columns_ && state_->is_marginal_t(static_cast<int>(i))) {
      const arma::rowvec slope = precisions.row(i) % (state_->beta.row(i) - state_->location[i]);
      hessian(i, i) +=
          2 * arma::mean(arma::square(slope)) / (state_->model->coefficient_priors[i].df + 1);
    }
    // Far from the mode, this keeps a scale from changing by much more than a factor of e.
    if (climbing && i >= columns_) hessian(i, i) += arma::abs(point.gradient.row(i)).max();
  }
  finish(point);
  if (!hessian.is_finite() && measured_ > 0) return;
  hessians_ += (hessian + hessian.t()) / 2;
  ++measured_;
}

// The density is concave in the coefficients, but need not be in the rest. So the rest's marginal
// curvatures are made positive, and no less than that of a typical prior.
void Transport::rebuild() {
  constexpr double kLeastCurvature = 0.5;
  arma::mat mass = hessians_ / measured_;
  hessians_.zeros();
  measured_ = 0;
  const arma::span rest(columns_, size() - 1);
  arma::mat explained(size() - columns_, size() - columns_, arma::fill::zeros), vectors;
  if (columns_ > 0) {
    const arma::span first(0, columns_ - 1);
    const arma::mat cross = invert_lower(steady_root(mass(first, first))) * mass(first, rest);
    explained = cross.t() * cross;
  }
  arma::vec values;
  if (mass.is_finite() &&
      arma::eig_sym(values, vectors, arma::symmatl(mass(rest, rest) - explained))) {
    values = arma::clamp(arma::abs(values), kLeastCurvature, arma::datum::inf);
    mass(rest, rest) = explained + vectors * arma::diagmat(values) * vectors.t();
  }
  mass_.set(mass);
  spreads_ = mass_.spreads();
}

void Transport::archive(Archive& archive) {
  archive.number("measured", measured_);
  archive.matrix("hessians", hessians_);
  hamiltonian_.archive(archive);
  mass_.archive(archive);
  spreads_ = mass_.spreads();
}

}  // namespace gpubayes::glm
