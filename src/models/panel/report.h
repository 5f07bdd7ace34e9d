// Turns the sampler's state into the values that a fit reports, on the user's scale.
#pragma once

#include "mcmc/chains.h"
#include "models/panel/model.h"
#include "models/panel/population/component.h"

namespace gpubayes::panel {

class Report {
 public:
  // These index the details.
  enum : int { kCoefficients, kWeights, kMeans, kCovariances, kEffects, kErrorSds };

  explicit Report(const Model& model);

  // The variables are the means, the SDs and any correlations below the diagonal (column by column)
  // of the whole mixture where the covariates are 0, and then the effects, k by covariates.
  int variables() const {
    return 2 * k_ + (has_correlations_ ? triangle(k_ - 1) : 0) + k_ * covariates_;
  }
  void write_variables(const Population& population, double* values) const;

  std::vector<Detail> details(int units) const;
  // Writes the details that belong to the population.
  void write_details(const Population& population, const std::vector<DetailRow>& rows) const;

  // A unit's reported coefficients are recode() applied to each coefficient(j, beta).
  double coefficient(int j, double beta) const {
    return signs_[j] == 0 ? origin_[j] + beta : signs_[j] * std::exp(beta);
  }
  // `coefficients` are units by k.
  void recode(DetailRow coefficients, Index units) const;
  const arma::vec& origin() const { return origin_; }

 private:
  void mixture_moments(const Population& population, arma::vec& mean, arma::mat& covariance) const;
  arma::mat uncentre(const arma::mat& columns) const;
  arma::mat effects(const Population& population) const;

  int k_, covariates_, components_;
  bool has_correlations_, has_error_sds_;
  // Model describes these.
  std::vector<double> signs_;
  arma::vec origin_;
  arma::mat centring_, recoding_, effect_basis_;
};

}  // namespace gpubayes::panel
