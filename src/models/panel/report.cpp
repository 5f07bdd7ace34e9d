#include "models/panel/report.h"

namespace gpubayes::panel {

// R's `max_correlated` must equal this, and has the reason.
constexpr int kMaxCorrelated = 128;

Report::Report(const Model& model)
    : k_(model.prior.k),
      covariates_(model.prior.regressors - 1),
      components_(static_cast<int>(model.prior.concentration.size())),
      has_correlations_(k_ <= kMaxCorrelated),
      has_error_sds_(model.likelihood() == LikelihoodKind::kLinear),
      signs_(model.signs),
      origin_(model.origin),
      centring_(model.centring.data(), k_, model.centring.size() / k_),
      recoding_(model.recoding.data(), k_, model.recoding.size() / k_),
      effect_basis_(model.effect_basis.data(), covariates_, covariates_) {}

// Within a component, a signed coefficient is log-normal. Only the lower triangle is complete.
void Report::mixture_moments(const Population& population, arma::vec& mean,
                             arma::mat& covariance) const {
  arma::mat means(k_, components_);
  arma::vec weights(components_), scale(k_);
  covariance.zeros(k_, k_);
  for (int c = 0; c < components_; ++c) {
    const Component& component = population[c];
    weights[c] = component.weight;
    for (int j = 0; j < k_; ++j) {
      const double centre = component.regression(j, 0);
      scale[j] = signs_[j] == 0 ? 1 : signs_[j] * std::exp(centre + component.covariance(j, j) / 2);
      means(j, c) = signs_[j] == 0 ? centre : scale[j];
      for (int i = 0; i <= j; ++i) {
        const double latent = component.covariance(j, i);
        covariance(j, i) += weights[c] * scale[i] * scale[j] *
                            (signs_[i] * signs_[j] == 0 ? latent : std::expm1(latent));
      }
    }
  }
  mean = means * weights;
  means.each_col() -= mean;
  covariance += means * arma::diagmat(weights) * means.t();
}

void Report::write_variables(const Population& population, double* values) const {
  arma::vec mean;
  arma::mat covariance;
  mixture_moments(population, mean, covariance);
  if (!recoding_.empty()) {
    mean = recoding_ * mean;
    covariance = times(recoding_, times(arma::symmatl(covariance), recoding_.t()));
  }
  mean += uncentre(origin_);

  double* sd = std::copy(mean.begin(), mean.end(), values);
  for (int j = 0; j < k_; ++j) sd[j] = std::sqrt(covariance(j, j));
  double* next = sd + k_;
  for (int j = 0; j < k_ && has_correlations_; ++j) {
    for (int i = j + 1; i < k_; ++i) *next++ = covariance(i, j) / (sd[i] * sd[j]);
  }
  for (const double effect : effects(population)) *next++ = effect;
}

std::vector<Detail> Report::details(int units) const {
  std::vector<Detail> all = {{"coefficients", {units, k_}},
                             {"weights", {components_}},
                             {"means", {k_, components_}},
                             {"covariances", {k_, k_, components_}},
                             {"effects", {k_, covariates_}}};
  if (has_error_sds_) all.push_back({"sigma", {units}});
  return all;
}

void Report::write_details(const Population& population, const std::vector<DetailRow>& rows) const {
  const auto put = [&](int detail, Index first, const arma::mat& values) {
    for (const double value : values) rows[detail][first++] = value;
  };
  for (Index c = 0; c < components_; ++c) {
    const Component& component = population[c];
    rows[kWeights][c] = component.weight;
    put(kMeans, c * k_, uncentre(origin_ + component.regression.col(0)));
    put(kCovariances, c * k_ * k_, uncentre(uncentre(component.covariance).t()));
  }
  put(kEffects, 0, effects(population));
}

void Report::recode(DetailRow coefficients, Index units) const {
  if (recoding_.empty()) return;
  arma::vec sampled(k_);
  for (Index unit = 0; unit < units; ++unit) {
    for (int j = 0; j < k_; ++j) sampled[j] = coefficients[unit + j * units];
    const arma::vec reported = recoding_ * sampled;
    for (int j = 0; j < k_; ++j) coefficients[unit + j * units] = reported[j];
  }
}

arma::mat Report::uncentre(const arma::mat& columns) const {
  return centring_.empty() ? columns : times(centring_, columns);
}

arma::mat Report::effects(const Population& population) const {
  if (covariates_ == 0) return arma::zeros(k_, 0);
  return uncentre(population[0].regression.tail_cols(covariates_) * effect_basis_);
}

}  // namespace gpubayes::panel
