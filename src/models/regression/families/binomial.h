// These are the binomial families. For the sampler, y is a proportion, and its trials are in its
// weight.
#pragma once

#include "gpubayes/math/standard_normal.h"
#include "models/regression/families/terms.h"

namespace gpubayes::regression {

// This works from whole counts, since 1 - y loses the digits of a few failures in many trials.
template <class Link>
struct BinomialBase : FamilyBase<Link> {
  template <class Real>
  GPUBAYES_FN static Real count_successes(Real y, Real trials) {
    return floor(y * trials + 0.5);
  }
  // Returns the log probability of one sequence with those counts.
  template <class Real>
  GPUBAYES_FN static Real log_sequence(Real successes, Real failures, Real eta) {
    const Auxiliary<Real> none{Real(1), Real(0)};
    return count_times_log(successes, Link::template row<true>(Real(1), eta, none).log_lik) +
           count_times_log(failures, Link::template row<true>(Real(0), eta, none).log_lik);
  }

  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real trials) {
    const Real successes = count_successes(y, trials);
    return log_binomial_coefficient(successes, trials - successes);
  }
  template <class Real>
  GPUBAYES_FN static Real log_density(const RowInputs<Real>& at) {
    const Real successes = count_successes(at.y, at.extra);
    return log_sequence(successes, at.extra - successes, at.eta);
  }
};

struct Logit : BinomialBase<Logit> {
  static constexpr const char* kName = "logit";

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real odds = exp(-abs(eta)), large = 1 / (1 + odds), small = odds * large;
    const Real log_lik = y * eta - max(eta, Real(0)) - log_one_plus<precise>(odds);
    return {log_lik, select(eta < 0, y - small, y - 1 + small), small * large, Real(0)};
  }
};

struct Probit : BinomialBase<Probit> {
  static constexpr const char* kName = "probit";
  static constexpr bool kGeneral = false;

  // `small` is the smaller of the two probabilities, and `rare` is the share of outcomes on its
  // side. Each ratio is the normal density divided by a probability.
  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real z = abs(eta), exponent = -0.5 * z * z, gaussian_factor = exp(exponent);
    const Real scaled = normal_scaled_tail(z);
    Real small = scaled * gaussian_factor;
    if constexpr (precise) small = small * normal_exponent(z).second;
    const Real rare = select(eta < 0, y, 1 - y), common = 1 - rare;
    const Real small_ratio = kInverseSqrt2Pi / scaled;
    const Real large_ratio = kInverseSqrt2Pi * gaussian_factor / (1 - small);
    const Real up = common * large_ratio, down = rare * small_ratio;
    return {rare * (log_of_normal(scaled) + exponent) + common * log_one_plus<precise>(-small),
            select(eta < 0, down - up, up - down),
            up * (large_ratio + z) + down * max(small_ratio - z, Real(0)), Real(0)};
  }
};

struct Cloglog : BinomialBase<Cloglog> {
  static constexpr const char* kName = "cloglog";
  static constexpr bool kGeneral = false;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    // Below -kLimit, log(p) is eta to rounding. Above kLimit, p is 1.
    constexpr double kLimit = 100;
    const Real bounded = min(max(eta, Real(-kLimit)), Real(kLimit));
    const Real hazard = exp(bounded), p = -expm1(-hazard), ratio = hazard * (1 - p) / p;
    const Real failures = precise ? count_times_log(1 - y, exp(eta)) : (1 - y) * hazard;
    Real log_p = log_of_normal(p);
    if constexpr (precise) log_p = select(p > 0.5, log1p(-exp(-hazard)), log_p);
    return {y * (log_p + min(eta - bounded, Real(0))) - failures, y * ratio - failures,
            y * ratio * max(ratio + hazard - 1, Real(0)) + failures, Real(0)};
  }
};

}  // namespace gpubayes::regression
