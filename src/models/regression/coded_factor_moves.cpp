#include "models/regression/coded_factor_moves.h"

#include "gpubayes/random/gamma.h"
#include "models/regression/coefficients.h"
#include "models/regression/gram.h"

namespace gpubayes::regression {
namespace {

double prior_precision(const Prior& prior) { return 1 / (prior.scale * prior.scale); }

double draw_from_prior(const Prior& prior, Stream<double>& stream) {
  const double normal = stream.normals().first, shape = prior.df / 2;
  const double precision = is_finite(shape) ? draw_gamma(stream, shape).value() / shape : 1;
  return prior.location + prior.scale * normal / std::sqrt(precision);
}

}  // namespace

CodedFactorMoves::CodedFactorMoves(State& state, const DeviceData& data, Likelihood& likelihood,
                                   Queue& queue)
    : state_(&state),
      factor_(state.model->factor.get()),
      threads_(queue.settings().threads),
      target_(state, data, likelihood, queue) {}

void CodedFactorMoves::adopt_weights(const std::vector<double>& weights) {
  // This gives a level a mean even if its weights are 0 or have underflowed.
  constexpr double kMinWeight = 1e-100;
  const Model& model = *state_->model;
  const auto sum_by_level = [&](auto value) {
    arma::vec sums(factor_->levels, arma::fill::zeros);
    for (int row = 0; row < model.rows; ++row) {
      sums[factor_->level[row] - 1] += std::max(weights[row], kMinWeight) * value(row);
    }
    return sums;
  };
  const auto z = [&](int row) {
    return factor_->has_nested() ? factor_->z[Index{model.rows} + row] : 0;
  };
  weights_ = sum_by_level([](int /*row*/) { return 1; });
  cross_weights_ = sum_by_level(z);
  shift_weights_ = sum_by_level([&](int row) { return z(row) * z(row); });
  means_.set_size(factor_->levels, model.columns);
  for (int j = 0; j < model.columns; ++j) {
    means_.col(j) =
        sum_by_level([&](int row) { return model.column(j)[row] - model.centre[j]; }) / weights_;
  }
  const Columns columns{model.rows, model.columns, model.predictors[0].x, model.centre.data(),
                        weights.data()};
  within_ = weighted_gram(columns, threads_) - means_.t() * (means_.each_col() % weights_);
}

void CodedFactorMoves::rebuild() {
  scale_ = state_->globals.scale(arma::mean(state_->log_aux));
  nested_precision_ = 0;
  for (int chain = 0; chain < kChains; ++chain) {
    nested_precision_ += target_.nested_precision(chain) / kChains;
  }
  fit_directions();
}

void CodedFactorMoves::fit_directions() {
  const Model& model = *state_->model;
  shift_ratios_ = -scale_ * cross_weights_ /
                  (scale_ * shift_weights_ + nested_precision_ * target_.nested_squares());
  shift_ratios_.replace(arma::datum::nan, 0);  // Such a level has no nested effects.
  const arma::vec curvatures = level_curvatures(scale_, nested_precision_);
  arma::vec precisions(factor_->levels), followed(factor_->levels, arma::fill::zeros);
  for (int j = 0; j < factor_->levels; ++j) precisions[j] = prior_precision(factor_->priors[j]);
  for (const int j : factor_->fitted) followed[j] = curvatures[j] / (curvatures[j] + precisions[j]);
  slopes_.coefficients = -(means_.each_col() % followed);
  const arma::mat left = means_ + slopes_.coefficients;
  slopes_.shifts = left.each_col() % shift_ratios_;

  arma::mat centred(model.columns, model.columns, arma::fill::eye);
  centred.row(0) += factor_->shares.t() * slopes_.coefficients;
  arma::vec own(model.columns);
  for (int j = 0; j < model.columns; ++j) own[j] = prior_precision(model.coefficient_priors[j]);
  const auto gram = [](const arma::mat& x, const arma::vec& weights) -> arma::mat {
    return x.t() * (x.each_col() % weights);
  };
  mass_.set(arma::symmatl(scale_ * within_ + gram(left, curvatures) +
                          gram(slopes_.coefficients, precisions) + gram(centred, own)));
}

// Returns the curvature with respect to each level's predictor as its shift follows, without the
// prior of its coefficient.
arma::vec CodedFactorMoves::level_curvatures(double scale, double nested_precision) const {
  const arma::vec squares = arma::square(shift_ratios_);
  arma::vec curvatures =
      scale * (weights_ + 2 * shift_ratios_ % cross_weights_ + squares % shift_weights_) +
      nested_precision * squares % target_.nested_squares();
  // A separated level has curvature only near its bound, which warm-up seldom sees. The mean
  // curvature is about the posterior density there.
  for (int j = 0; j < factor_->levels; ++j) {
    if (factor_->separated[j] != 0) {
      curvatures[j] = std::max(curvatures[j], 1 / factor_->priors[j].scale);
    }
  }
  return curvatures;
}

void CodedFactorMoves::move(Adaptation adaptation) {
  target_.begin();
  LevelTerms terms = target_.evaluate_levels(target_.values);
  move_levels(Proposal::kNewton, terms, adaptation);
  move_levels(Proposal::kLong, terms, adaptation);
  target_.finish(move_columns(adaptation));
}

// No level's proposal depends on another level, so one pass evaluates them all. The intercept's
// prior depends on all of them, so they are tested in turn.
void CodedFactorMoves::move_levels(Proposal proposal, LevelTerms& terms, Adaptation adaptation) {
  // A level's proposal or test takes about this many operations, most of them for random numbers.
  constexpr double kOperations = 200;
  // Behind a link the curvature changes much over this distance, so a Newton step goes no further.
  constexpr double kMaxDrift = 2;
  // The long step is logistic, with this scale in conditional SDs.
  constexpr double kLongScale = 1.5;
  const double max_drift = state_->model->family.quadratic ? infinity<double>() : kMaxDrift;
  LevelValues& values = target_.values;
  LevelValues next = values;
  arma::mat precisions(factor_->levels, kChains);
  const auto drift = [&](const LevelTerms& at, int j, int chain) {
    const double gradient =
        at.gradient.coefficients.at(j, chain) + shift_ratios_[j] * at.gradient.shifts.at(j, chain);
    return std::clamp(gradient / precisions.at(j, chain), -max_drift, max_drift);
  };
  const auto is_from_prior = [&](int j) {
    return proposal == Proposal::kLong && factor_->separated[j] != 0;
  };
  each_chain(kOperations * factor_->levels, threads_, [&](int chain) {
    Stream<double>& stream = state_->streams[chain];
    precisions.col(chain) = level_curvatures(state_->globals.scale(state_->log_aux[chain]),
                                             target_.nested_precision(chain));
    for (const int j : factor_->fitted) {
      const Prior& prior = factor_->priors[j];
      const double sd = 1 / std::sqrt(precisions.at(j, chain) += prior_precision(prior));
      double step = 0;
      if (proposal == Proposal::kNewton) {
        step = drift(terms, j, chain) + sd * stream.normals().first;
      } else if (is_from_prior(j)) {
        step = draw_from_prior(prior, stream) - values.coefficients.at(j, chain);
      } else {
        const double uniform = stream.uniforms().first;
        step = kLongScale * sd * std::log(uniform / (1 - uniform));
      }
      next.coefficients.at(j, chain) += step;
      if (!is_from_prior(j)) next.shifts.at(j, chain) += shift_ratios_[j] * step;
    }
  });

  const LevelTerms next_terms = target_.evaluate_levels(next);
  const arma::mat beta = target_.centred_coefficients(values, arma::zeros(size(state_->beta)));
  each_chain(kOperations * factor_->levels, threads_, [&](int chain) {
    const auto intercept_prior = [&](double value) {
      return state_->globals.coefficient_terms(0, chain, value).first;
    };
    double intercept = beta(0, chain), log_prior = intercept_prior(intercept);
    for (const int j : factor_->fitted) {
      const double from = values.coefficients.at(j, chain), to = next.coefficients.at(j, chain);
      const double next_intercept = intercept + factor_->shares[j] * (to - from);
      const double next_log_prior = intercept_prior(next_intercept);
      const double density_change = next_terms.log_density.at(j, chain) + next_log_prior -
                                    terms.log_density.at(j, chain) - log_prior;
      double log_ratio = density_change;
      if (proposal == Proposal::kNewton) {
        const double forth = to - from - drift(terms, j, chain);
        const double back = from - to - drift(next_terms, j, chain);
        log_ratio += precisions.at(j, chain) * (forth * forth - back * back) / 2;
      } else if (is_from_prior(j)) {
        log_ratio += factor_->priors[j].terms(from).first - factor_->priors[j].terms(to).first;
      }
      const double accept_prob = adaptation.accept_prob(log_ratio, density_change);
      if (!accept_reject(accept_prob, state_->streams[chain])) continue;
      intercept = next_intercept;
      log_prior = next_log_prior;
      values.copy_level(next, j, chain);
      terms.gradient.copy_level(next_terms.gradient, j, chain);
      terms.log_density.at(j, chain) = next_terms.log_density.at(j, chain);
    }
  });
}

// Returns the change in the dense columns' coefficients, which is the position of the trajectory.
arma::mat CodedFactorMoves::move_columns(Adaptation adaptation) {
  const auto levels_at = [&](const arma::mat& change) -> LevelValues {
    return {target_.values.coefficients + times(slopes_.coefficients, change),
            target_.values.shifts + times(slopes_.shifts, change)};
  };
  const auto evaluate = [&](Point& point) {
    const LevelValues at = levels_at(point.position);
    arma::mat totals;
    LevelTerms terms = target_.evaluate_totals(at, point.position, totals);
    point.log_density = state_->coefficient_log_density(
        target_.centred_coefficients(at, point.position), point.gradient);
    point.log_density += totals.row(RowKernel::kLogLik) + arma::sum(terms.log_density, 0);
    terms.gradient.coefficients += factor_->shares * point.gradient.row(0);
    point.gradient += totals.tail_rows(point.position.n_rows) +
                      slopes_.coefficients.t() * terms.gradient.coefficients +
                      slopes_.shifts.t() * terms.gradient.shifts;
  };
  Point point{arma::zeros(size(state_->beta)), {}, {}};
  evaluate(point);
  hamiltonian_.move(point, evaluate, mass_, state_->streams, adaptation);
  target_.values = levels_at(point.position);
  return point.position;
}

void CodedFactorMoves::archive(Archive& archive) {
  target_.archive(archive);
  hamiltonian_.archive(archive);
  archive.number("scale", scale_);
  archive.number("nested_precision", nested_precision_);
  if (archive.loading()) fit_directions();
}

}  // namespace gpubayes::regression
