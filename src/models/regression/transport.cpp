#include "models/regression/transport.h"

namespace gpubayes::regression {

// With about one row for each level, gaussian data determine only sigma^2 + sd^2, which is a thin
// curved ridge. The shear to log sqrt(sigma^2 + sd^2) and log(sd / sigma) straightens it, and has a
// Jacobian of 1.
TransportMove::TransportMove(State& state, Likelihood& likelihood, Effects* effects,
                             bool with_coefficients)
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
    // Below this, most levels have one row.
    constexpr double kMaxRowsPerLevel = 1.5;
    sheared_ = model.rows < kMaxRowsPerLevel * grouping.levels &&
               std::all_of(grouping.z, grouping.z + model.rows, [](double z) { return z == 1; });
  }
}

void TransportMove::move(Adaptation adaptation) {
  Point point = begin(state_->model->family.quadratic);
  // Greedy warm-up accepts any gain in density. A long trajectory could gain on the effects and
  // still end at a singular covariance. So it may change a scale by a factor of 20 at most, and a
  // correlation by as much on its unconstrained scale.
  constexpr double kMaxGreedyDistance = 3;
  const arma::mat scales = point.position.tail_rows(aux_ + thetas_);
  const auto density = [&](Point& next) {
    evaluate(next);
    if (!adaptation.greedy) return;
    const arma::rowvec distance =
        arma::max(arma::abs(next.position.tail_rows(aux_ + thetas_) - scales), 0);
    next.log_density.elem(arma::find(distance > kMaxGreedyDistance)).fill(-infinity<double>());
  };
  hamiltonian_.move(point, density, mass_, state_->streams, adaptation);
  // A poorly determined log SD has a long left tail, along which short trajectories only diffuse. A
  // shape or a dispersion has such a tail on its right, if its prior is that of an SD's inverse
  // square. So these get extra Metropolis steps if their own SD is above kMinMarginalSd; below
  // that, they are close to normal. Each step costs one pass over the rows.
  constexpr double kMinMarginalSd = 0.2;
  constexpr int kMetropolisSteps = 2;
  const arma::uword first =
      columns_ + (state_->model->aux_prior.kind == Prior::kInverseSqrt ? 0 : aux_);
  const arma::uword end = columns_ + aux_ + (effects_ == nullptr ? 0 : effects_->width());
  for (arma::uword row = first; row < end; ++row) {
    for (int step = 0; step < kMetropolisSteps && marginal_sds_[row] > kMinMarginalSd; ++step) {
      log_sd_metropolis(point, row);
    }
  }
  finish(point);
}

// This is a Metropolis step of one coordinate. The proposal is Laplace, so that some steps are
// long.
void TransportMove::log_sd_metropolis(Point& point, arma::uword row) {
  // The Laplace scale is several SDs, so as to reach the tail, but at most a factor of e^2.
  constexpr double kScaleInSds = 4, kMaxScale = 2;
  Point next = point;
  for (int chain = 0; chain < kChains; ++chain) {
    const Pair<double> uniforms = state_->streams[chain].uniforms();
    next.position(row, chain) += std::min(kScaleInSds * marginal_sds_[row], kMaxScale) *
                                 std::log(uniforms.first / uniforms.second);
  }
  evaluate(next);
  for (int chain = 0; chain < kChains; ++chain) {
    const double log_ratio = next.log_density[chain] - point.log_density[chain];
    if (std::isfinite(log_ratio) &&
        accept_reject(acceptance_probability(log_ratio), state_->streams[chain])) {
      point.copy_chain(next, chain);
    }
  }
}

Point TransportMove::begin(bool redraw) {
  Point point{arma::mat(size(), kChains, arma::fill::none), {}, {}};
  if (columns_ > 0) point.position.head_rows(columns_) = state_->beta;
  if (aux_ > 0) point.position.row(columns_) = state_->log_aux;
  if (effects_ != nullptr) {
    point.position.tail_rows(thetas_) = state_->theta[effects_->index()];
    effects_->start_transport(*state_, redraw);
  }
  if (sheared_) {
    point.position.row(columns_ + 1) -= state_->log_aux;
    point.position.row(columns_) +=
        arma::log1p(arma::exp(2 * point.position.row(columns_ + 1))) / 2;
  }
  evaluate(point);
  return point;
}

TransportMove::Parameters TransportMove::unpack(const arma::mat& position) const {
  Parameters at{columns_ > 0 ? position.head_rows(columns_).eval() : state_->beta,
                aux_ > 0 ? position.row(columns_).eval() : state_->log_aux,
                thetas_ > 0 ? position.tail_rows(thetas_).eval() : arma::mat(0, kChains)};
  if (sheared_) {
    at.log_aux -= arma::log1p(arma::exp(2 * at.theta)) / 2;
    at.theta += at.log_aux;
  }
  return at;
}

void TransportMove::evaluate(Point& point) {
  const Parameters at = unpack(point.position);
  point.gradient.zeros(size(), kChains);
  point.log_density.zeros(kChains);
  std::vector<Covariance> covariances;
  if (effects_ != nullptr) {
    covariances = effects_->apply_transport(*state_, at.beta, at.log_aux, at.theta);
  }
  likelihood_->pass(at.beta, at.log_aux,
                    columns_ > 0 ? Likelihood::kGradient : Likelihood::kScores);
  if (effects_ != nullptr) add_effects(point, at, covariances);

  arma::mat rows = likelihood_->totals();
  for (int chain = 0; chain < kChains; ++chain) rows.col(chain) *= state_->scale(at.log_aux[chain]);
  point.log_density += rows.row(RowKernel::kLogLik);
  if (columns_ > 0) {
    arma::mat gradient;
    point.log_density += state_->coefficient_log_density(at.beta, gradient);
    point.gradient.head_rows(columns_) += gradient + rows.tail_rows(columns_);
  }
  if (aux_ > 0) {
    point.gradient.row(columns_) +=
        rows.row(RowKernel::kAuxGradient) +
        state_->model->family.scale_power * rows.row(RowKernel::kLogLik);
    add_aux(point, at);
  }
  if (sheared_) {
    point.gradient.row(columns_) += point.gradient.row(columns_ + 1);
    point.gradient.row(columns_ + 1) -=
        point.gradient.row(columns_) / (1 + arma::exp(-2 * point.position.row(columns_ + 1)));
  }
}

void TransportMove::add_effects(Point& point, const Parameters& at,
                                const std::vector<Covariance>& covariances) {
  const arma::mat sums = effects_->backpropagate();
  const int width = effects_->width();
  for (int chain = 0; chain < kChains; ++chain) {
    arma::mat precision_gradient(width, width);
    for (int i = 0; i < width; ++i) {
      for (int j = 0; j <= i; ++j) {
        precision_gradient(i, j) = precision_gradient(j, i) =
            sums(LevelKernel::kPrecisionGradient + triangle(i) + j, chain);
      }
    }
    arma::vec prior_gradient(thetas_, arma::fill::zeros);
    point.log_density[chain] += sums(LevelKernel::kValue, chain) +
                                effects_->levels() * covariances[chain].log_normaliser() +
                                covariance_log_density(effects_->blocks(), at.theta.colptr(chain),
                                                       at.log_aux[chain], prior_gradient.memptr());
    point.gradient.col(chain).tail(thetas_) =
        prior_gradient + covariances[chain].backpropagate(precision_gradient, effects_->levels());
    // decov() depends on the SDs only through their ratios to the auxiliary parameter.
    const bool relative = effects_->blocks()[0].sds.empty();
    if (aux_ > 0) {
      point.gradient(columns_, chain) =
          state_->model->family.scale_power * sums(LevelKernel::kScaleGradient, chain) -
          (relative ? arma::accu(prior_gradient.head(width)) : 0);
    }
  }
  if (columns_ > 0) point.gradient.head_rows(columns_) = sums.tail_rows(columns_);
}

void TransportMove::add_aux(Point& point, const Parameters& at) const {
  for (int chain = 0; chain < kChains; ++chain) {
    const auto density = [&](double log_aux) {
      return state_->aux_log_density(chain, log_aux, effects_ == nullptr ? -1 : effects_->index());
    };
    point.log_density[chain] += density(at.log_aux[chain]);
    point.gradient(columns_, chain) += central_difference(density, at.log_aux[chain]);
  }
}

void TransportMove::finish(const Point& point) {
  const Parameters at = unpack(point.position);
  if (effects_ != nullptr) {
    effects_->apply_transport(*state_, at.beta, at.log_aux, at.theta);
    state_->theta[effects_->index()] = at.theta;
  }
  state_->beta = at.beta;
  state_->log_aux = at.log_aux;
}

void TransportMove::accumulate_curvature(bool greedy) {
  // The forward differences take this step, relative to the scale of each coordinate.
  constexpr double kStep = 1e-3;
  const Point point = begin(false);
  const double noise = 1 / std::sqrt(state_->scale(arma::mean(state_->log_aux)));
  const arma::mat precisions = state_->mean_precisions(state_->beta);
  arma::mat hessian(size(), size());
  for (arma::uword i = 0; i < size(); ++i) {
    const double step = kStep * (i < columns_ ? noise / state_->model->column_scale[i] : 1);
    Point next = point;
    next.position.row(i) += step;
    evaluate(next);
    hessian.col(i) = arma::mean(point.gradient - next.gradient, 1) / step;
    // The log density of a t is convex in its tails, so its mean precision replaces its curvature.
    if (i < columns_ && state_->is_marginal_t(static_cast<int>(i))) {
      const arma::rowvec gradient = precisions.row(i) % (state_->beta.row(i) - state_->location[i]);
      hessian(i, i) +=
          2 * arma::mean(arma::square(gradient)) / (state_->model->coefficient_priors[i].df + 1);
    }
    // Far from the mode, this keeps a scale from changing by much more than a factor of e.
    if (greedy && i >= columns_) hessian(i, i) += arma::abs(point.gradient.row(i)).max();
  }
  finish(point);
  if (!hessian.is_finite() && accumulated_ > 0) return;
  hessians_ += (hessian + hessian.t()) / 2;
  ++accumulated_;
}

// The log density is concave in the coefficients, but need not be in the other parameters. So the
// eigenvalues of their Schur complement are made positive, and no less than the curvature of a
// typical prior.
void TransportMove::rebuild() {
  constexpr double kMinCurvature = 0.5;
  arma::mat mass = hessians_ / accumulated_;
  hessians_.zeros();
  accumulated_ = 0;
  const arma::span rest(columns_, size() - 1);
  arma::mat explained(size() - columns_, size() - columns_, arma::fill::zeros), vectors;
  if (columns_ > 0) {
    const arma::span first(0, columns_ - 1);
    const arma::mat cross = invert_lower(jittered_cholesky(mass(first, first))) * mass(first, rest);
    explained = cross.t() * cross;
  }
  arma::vec values;
  if (mass.is_finite() &&
      arma::eig_sym(values, vectors, arma::symmatl(mass(rest, rest) - explained))) {
    values = arma::clamp(arma::abs(values), kMinCurvature, arma::datum::inf);
    mass(rest, rest) = explained + vectors * arma::diagmat(values) * vectors.t();
  }
  mass_.set(mass);
  marginal_sds_ = mass_.marginal_sds();
}

void TransportMove::archive(Archive& archive) {
  archive.number("measured", accumulated_);
  archive.matrix("hessians", hessians_);
  hamiltonian_.archive(archive);
  mass_.archive(archive);
  marginal_sds_ = mass_.marginal_sds();
}

}  // namespace gpubayes::regression
