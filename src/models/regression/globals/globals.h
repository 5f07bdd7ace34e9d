// The globals are a chain group's parameters other than the random effects. This file has a view of
// them with their prior densities, which serves the kernels and the host's copy alike.
#pragma once

#include "mcmc/dense/matrix.h"
#include "models/regression/families/families.h"
#include "models/regression/globals/covariance_prior.h"

namespace gpubayes::regression {

// These are the parts of a Model that the globals' densities need.
struct Priors {
  Family family;
  int groupings, responses;
  bool marginal_t;
  Horseshoe horseshoe;
  const Prior *aux, *coefficients;
  const CovariancePrior* covariances;
  const double *distinct_responses, *response_weights;
};

struct Globals {
  Priors priors;
  // Each has a column for each chain. `theta` has the rows of every grouping factor.
  dense::Matrix beta, theta, precision, log_local;
  double *log_aux, *log_global, *log_slab;  // The first interleaves the auxiliary parameters.

  GPUBAYES_FN double* theta_of(int grouping, int chain) const {
    return &theta(priors.covariances[grouping].first_parameter, chain);
  }
  // Returns the likelihood's scale, which multiplies the family's row terms.
  GPUBAYES_FN double scale(double at_log_aux) const {
    return std::exp(priors.family.scale_power * at_log_aux);
  }

  GPUBAYES_OUTLINE double precision_at(int j, double at_log_local, double at_log_global,
                                       double at_log_slab) const {
    const Prior& prior = priors.coefficients[j];
    if (prior.kind == Prior::kFlat) return 0;
    const double relative =
        prior.kind == Prior::kHorseshoe
            ? std::exp(-2 * (at_log_local + at_log_global)) + std::exp(-2 * at_log_slab)
            : std::exp(-2 * at_log_local);
    return relative / (prior.scale * prior.scale);
  }
  // This must be called after a prior scale has changed.
  GPUBAYES_FN void refresh_precision(int j, int chain) const {
    precision(j, chain) = precision_at(j, log_local(j, chain), log_global[chain], log_slab[chain]);
  }

  GPUBAYES_FN bool is_marginal_t(int j) const {
    return priors.marginal_t && priors.coefficients[j].kind == Prior::kStudentT;
  }
  // Returns the prior precision at that value of the coefficient. For a marginal t prior, that is
  // the precision's mean given the coefficient.
  GPUBAYES_FN double mean_precision(int j, int chain, double value) const {
    const Prior& prior = priors.coefficients[j];
    const double deviation = value - prior.location;
    return is_marginal_t(j)
               ? (prior.df + 1) / (prior.df * prior.scale * prior.scale + deviation * deviation)
               : precision(j, chain);
  }
  // Returns the coefficient's log prior without coefficient_constant(), and its derivative.
  GPUBAYES_FN Pair<double> coefficient_terms(int j, int chain, double value) const {
    const Prior& prior = priors.coefficients[j];
    if (is_marginal_t(j)) return prior.terms(value);
    const double deviation = value - prior.location, slope = -precision(j, chain) * deviation;
    return {slope * deviation / 2, slope};
  }
  GPUBAYES_FN double coefficient_constant(int j, int chain) const {
    return precision(j, chain) > 0 ? std::log(precision(j, chain)) / 2 : 0;
  }

  GPUBAYES_FN double global_log_density(double at_log_global, double at_log_aux) const {
    return priors.horseshoe.global_log_density(at_log_global -
                                               (priors.horseshoe.in_sigmas ? at_log_aux : 0));
  }

  // Returns the sum of the family's aux_term() over one of so many `parts` of the responses, and
  // its derivative.
  GPUBAYES_OUTLINE Pair<double> tallied_terms(double at_log_aux, int part, int parts) const {
    const Auxiliary<double> aux{std::exp(at_log_aux), at_log_aux};
    Pair<double> sums{0, 0};
    Families::with(priors.family.index, [&](auto family) {
      for (int i = part; i < priors.responses; i += parts) {
        const Pair<double> term = family.aux_term(priors.distinct_responses[i], aux);
        sums.first += priors.response_weights[i] * term.first;
        sums.second += priors.response_weights[i] * term.second;
      }
    });
    return sums;
  }

  // Returns the sum of the log priors that depend on the first auxiliary parameter, except the
  // covariance prior of the grouping factor `skipped`.
  GPUBAYES_OUTLINE double aux_log_prior(int chain, double at_log_aux, int skipped = -1) const {
    double value =
        priors.family.auxiliaries > 0 ? priors.aux[0].positive_log_density(at_log_aux) : 0;
    for (int g = 0; g < priors.groupings; ++g) {
      if (g != skipped) value += priors.covariances[g].log_density(theta_of(g, chain), at_log_aux);
    }
    if (priors.horseshoe.in_use()) value += global_log_density(log_global[chain], at_log_aux);
    return value;
  }
};

}  // namespace gpubayes::regression
