// These families have a beta distribution whose shapes are phi times the mean, and phi times 1 less
// the mean. The mean has the logit link.
#pragma once

#include "models/regression/families/binomial.h"
#include "models/regression/families/gamma_terms.h"

namespace gpubayes::regression {

// Returns the mean and 1 less the mean.
template <class Real>
GPUBAYES_FN Pair<Real> logistic_sides(Real eta) {
  // The bound keeps each shape above 0.
  constexpr double kLimit = 500;
  const Real odds = exp(-min(abs(eta), Real(kLimit))), large = 1 / (1 + odds), small = odds * large;
  return {select(eta < 0, small, large), select(eta < 0, large, small)};
}

struct Beta : GeneralFamily<Beta> {
  static constexpr const char* kName = "beta";
  static constexpr bool kHasAux = true;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    // The information about log(phi) falls from 1 to 1/2 as phi grows.
    constexpr double kAuxCurvature = 0.6;
    const Pair<Real> mean = logistic_sides(at.eta);
    RowTerms<Real> result{Real(0), Real(0), Real(0), Real(0), Real(kAuxCurvature)};
    // The log of a shape changes with eta by `slope`. Its information is shape^2 trigamma(shape).
    const auto add = [&](Real share, Real log_y, Real slope) {
      const Real shape = share * at.dispersion.value;
      const Pair<Real> gamma = log_gamma_terms(shape);
      const Real score = shape * log_y - gamma.second;
      result.log_lik = result.log_lik + (shape * log_y - gamma.first);
      result.score = mul_add(slope, score, result.score);
      result.curvature =
          mul_add(slope * slope, shape + 0.5 + 0.5 / (1 + 2 * shape), result.curvature);
      result.aux_score = result.aux_score + score;
    };
    add(mean.first, log(at.y), mean.second);
    add(mean.second, log1p(-at.y), -mean.first);
    return result;
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> aux_term(Real /*y*/, Auxiliary<Real> phi) {
    return log_gamma_terms(phi.value);
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real /*extra*/) {
    return -log(y) - log1p(-y);
  }
};

struct BetaBinomial : GeneralFamily<BetaBinomial> {
  static constexpr const char* kName = "beta_binomial";
  static constexpr bool kHasAux = true;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    const Real trials = at.extra, successes = Logit::count_successes(at.y, trials);
    const Real phi = at.dispersion.value, inverse = 1 / (phi + trials);
    const Pair<Real> mean = logistic_sides(at.eta);
    const Pair<Real> up = log_rising_terms(mean.first * phi, successes),
                     down = log_rising_terms(mean.second * phi, trials - successes),
                     both = log_rising_terms(phi, trials);
    return {up.first + down.first - both.first, up.second * mean.second - down.second * mean.first,
            trials * mean.first * mean.second * (phi + 1) * inverse,
            up.second + down.second - both.second, 0.5 * trials * (trials - 1) * inverse * inverse};
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real trials) {
    return Logit::log_constant(y, trials);
  }
};

}  // namespace gpubayes::regression
