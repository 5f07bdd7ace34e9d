#include "models/regression/report.h"

#include "models/regression/globals/covariance.h"

namespace gpubayes::regression {
namespace {

// Writes the SDs and then the correlations of the basis times the effects, in the order of theta.
void write_sds_and_correlations(const Grouping& grouping, const double* theta, double* values) {
  Covariance covariance;
  covariance.set(grouping.prior, theta);
  arma::mat cholesky(grouping.width, grouping.width, arma::fill::zeros);
  for (int i = 0; i < grouping.width; ++i) {
    for (int j = 0; j <= i; ++j) cholesky(i, j) = covariance.cholesky(i, j);
  }
  if (!grouping.basis.empty()) cholesky = grouping.basis * cholesky;
  for (int i = 0; i < grouping.width; ++i) values[i] = arma::norm(cholesky.row(i));
  grouping.prior.each_correlation(
      [&](const TermPrior& /*term*/, int /*first*/, int i, int j, int k) {
        values[k] = arma::dot(cholesky.row(i), cholesky.row(j)) / (values[i] * values[j]);
      });
}

int count_fitted_levels(const Model& model) {
  return model.factor ? static_cast<int>(model.factor->fitted.size()) : 0;
}

}  // namespace

int count_variables(const Model& model) {
  return model.columns + count_fitted_levels(model) + model.family.auxiliaries +
         int{model.horseshoe.in_use()} + int{model.horseshoe.has_free_slab()} + model.thetas();
}

void write_variables(const Model& model, const Globals& globals, int chain, double* values) {
  for (int j = 0; j < model.columns; ++j) {
    *values++ = globals.beta(j, chain);
    if (model.factor && j + 1 == model.factor->position) values += count_fitted_levels(model);
  }
  for (int a = 0; a < model.family.auxiliaries; ++a) {
    *values++ = std::exp(globals.log_aux[a * kChains + chain]);
  }
  if (model.horseshoe.in_use()) *values++ = std::exp(globals.log_global[chain]);
  if (model.horseshoe.has_free_slab()) *values++ = std::exp(globals.log_slab[chain]);
  for (const Grouping& grouping : model.groupings) {
    const int first = grouping.prior.first_parameter;
    write_sds_and_correlations(grouping, &globals.theta(first, chain), values + first);
  }
  for (int i = model.covariance_thetas(); i < model.thetas(); ++i) {
    values[i] = std::exp(globals.theta(i, chain));
  }
}

void write_level_variables(const CodedFactor& factor, const double* coefficients, double* values) {
  values += factor.position;
  for (const int level : factor.fitted) *values++ = coefficients[level];
}

}  // namespace gpubayes::regression
