#include "models/regression/state.h"

#include "gpubayes/random/gamma.h"
#include "models/regression/covariance.h"

namespace gpubayes::regression {

State::State(const Model& model_, U64 key_, U64 subsequence_)
    : model(&model_),
      key(key_),
      subsequence(subsequence_),
      location(model->columns),
      beta(model->columns, kChains),
      precision(model->columns, kChains),
      log_local(model->columns, kChains, arma::fill::zeros),
      log_aux(kChains, arma::fill::zeros),
      log_global(kChains, arma::fill::zeros),
      log_slab(kChains, arma::fill::zeros) {
  // The starting points use an epoch that no sweep reaches.
  begin_sweep(~0U);
  for (const Grouping& grouping : model->groupings) {
    theta.emplace_back(count_parameters(grouping.blocks), kChains);
  }
  const int columns = model->columns;
  for (int chain = 0; chain < kChains; ++chain) {
    const auto jitter = [&] { return streams[chain].uniforms().first - 0.5; };
    if (model->family.has_aux) log_aux[chain] = model->start[columns] + jitter();
    if (model->any_prior(Prior::kHorseshoe)) {
      // The global scale starts at about a twentieth of the slab's, which lets the data move the
      // coefficients however small the prior's scale is.
      constexpr double kLogSlabRatio = 3;
      log_slab[chain] = std::log(model->horseshoe.slab_scale);
      log_global[chain] = log_slab[chain] - kLogSlabRatio + 2 * jitter();
    }
    refresh_precisions(chain);
    for (int j = 0; j < columns; ++j) {
      location[j] = model->coefficient_priors[j].location;
      const double information =
          scale(log_aux[chain]) * columns * std::pow(model->column_scale[j], 2);
      beta(j, chain) = model->start[j] + jitter() / std::sqrt(information + precision(j, chain));
    }
    for (std::size_t g = 0; g < theta.size(); ++g) {
      const std::vector<double>& sd = model->groupings[g].start_sd;
      for (arma::uword i = 0; i < theta[g].n_rows; ++i) {
        theta[g](i, chain) = jitter() + (i < sd.size() ? std::log(sd[i]) : 0);
      }
    }
  }
}

void State::begin_sweep(U32 number) {
  epoch = number;
  streams.clear();
  for (int chain = 0; chain < kChains; ++chain) {
    streams.emplace_back(key, subsequence + chain, epoch);
  }
}

arma::mat State::log_scales() const {
  arma::mat scales = arma::join_cols(log_aux, log_global);
  for (const arma::mat& factor_theta : theta) scales = arma::join_cols(scales, factor_theta);
  return scales;
}

double State::precision_at(int j, double at_log_local, double at_log_global,
                           double at_log_slab) const {
  const Prior& prior = model->coefficient_priors[j];
  if (prior.kind == Prior::kFlat) return 0;
  const double relative =
      prior.kind == Prior::kHorseshoe
          ? std::exp(-2 * (at_log_local + at_log_global)) + std::exp(-2 * at_log_slab)
          : std::exp(-2 * at_log_local);
  return relative / (prior.scale * prior.scale);
}

arma::vec State::precisions_at(int chain, double at_log_global) const {
  arma::vec result(model->columns);
  for (int j = 0; j < model->columns; ++j) {
    result[j] = precision_at(j, log_local(j, chain), at_log_global, log_slab[chain]);
  }
  return result;
}

arma::mat State::mean_precisions(const arma::mat& at_beta) const {
  arma::mat result = precision;
  for (int j = 0; j < model->columns; ++j) {
    if (!is_marginal_t(j)) continue;
    const Prior& prior = model->coefficient_priors[j];
    result.row(j) = (prior.df + 1) / (prior.df * prior.scale * prior.scale +
                                      arma::square(at_beta.row(j) - prior.location));
  }
  return result;
}

arma::vec State::draw_precisions(int chain) {
  arma::vec result = mean_precisions(beta).col(chain);
  for (int j = 0; j < model->columns; ++j) {
    const double shape = (model->coefficient_priors[j].df + 1) / 2;
    if (is_marginal_t(j)) result[j] *= draw_gamma(streams[chain], shape).value() / shape;
  }
  return result;
}

arma::rowvec State::coefficient_log_density(const arma::mat& at_beta, arma::mat& gradient) const {
  const arma::mat deviation = at_beta.each_col() - location;
  const arma::mat precisions = mean_precisions(at_beta);
  gradient = -precisions % deviation;
  arma::mat terms = gradient % deviation;
  for (int j = 0; j < model->columns; ++j) {
    if (!is_marginal_t(j)) continue;
    terms.row(j) = (model->coefficient_priors[j].df + 1) * arma::log(precisions.row(j));
  }
  return arma::sum(terms, 0) / 2;
}

double State::coefficient_constant(int chain) const {
  double sum = 0;
  for (const double value : precision.col(chain)) sum += value > 0 ? std::log(value) / 2 : 0;
  return sum;
}

double State::aux_log_density(int chain, double at_log_aux, int skipped) const {
  double value = model->aux_prior.positive_log_density(at_log_aux);
  for (std::size_t i = 0; i < model->distinct_responses.size(); ++i) {
    value += model->response_weights[i] *
             model->family.aux_term(model->distinct_responses[i], at_log_aux);
  }
  for (int g = 0; g < static_cast<int>(theta.size()); ++g) {
    if (g == skipped) continue;
    value += covariance_log_density(model->groupings[g].blocks, theta[g].colptr(chain), at_log_aux);
  }
  if (model->horseshoe.global_scale > 0) value += global_log_density(log_global[chain], at_log_aux);
  return value;
}

// In a gaussian model the global scale is in units of sigma.
double State::global_log_density(double at_log_global, double at_log_aux) const {
  return model->horseshoe.global_log_density(at_log_global -
                                             (model->family.quadratic ? at_log_aux : 0));
}

void State::archive(Archive& archive) {
  archive.matrix("beta", beta);
  archive.matrix("precision", precision);
  archive.matrix("log_local", log_local);
  archive.matrix("log_aux", log_aux);
  archive.matrix("log_global", log_global);
  archive.matrix("log_slab", log_slab);
  for (arma::mat& factor_theta : theta) archive.matrix("theta", factor_theta);
}

}  // namespace gpubayes::regression
