// These are the likelihoods of a regression. The sampler and R's log_lik() both use them. A new one
// is a functor here, its name in `Families`, and an entry in R/families.R.
//
// With an auxiliary parameter a, a row of weight 1 has the log likelihood
//   a^kScalePower row(y, eta, a).log_lik + aux_term(y, a) + log_constant(y, trials).
// For the sampler, a binomial y is a proportion, and its trials are in its weight.
//
// The sampler sums many rows, so it needs only a small absolute error, and calls row<false>().
// log_lik() calls row<true>(), which also keeps the relative error small where a probability is
// near 1.
#pragma once

#include "gpubayes/math/saddle_point.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes::regression {

// These are the log likelihood, its first and negated second derivative with respect to eta, and
// its derivative with respect to log(a).
template <class Real>
struct RowTerms {
  Real log_lik, score, curvature, aux_gradient;
};

template <class Real>
struct Auxiliary {
  Real value, log;
};

// Returns log(1 + x) for x > -1.
template <bool precise, class Real>
GPUBAYES_FN Real log_one_plus(Real x) {
  return precise ? log1p(x) : log_of_normal(1 + x);
}

// Returns count * log_p, where a count of 0 gives 0 even if p is 0.
template <class Real>
GPUBAYES_FN Real count_times_log(Real count, Real log_p) {
  return select(count == 0, Real(0), count * log_p);
}

// Returns log((a + b)! / (a! b!)), without the cancellation of three log Gammas.
template <class Real>
GPUBAYES_OUTLINE Real log_binomial_coefficient(Real a, Real b) {
  const Pair<Real> peak = binomial_peak(a, b, stirling(a + b));
  return count_times_log(a, log1p(b / a)) + count_times_log(b, log1p(a / b)) +
         (log(peak.first) + peak.second);
}

// A family has kName and row(), and replaces those of these defaults that do not suit it.
template <class Self>
struct FamilyBase {
  static constexpr bool kHasAux = false;
  // If this is true, the log likelihood is quadratic in eta, and the sampler uses exact draws.
  static constexpr bool kQuadratic = false;
  // If this is false, the sampler calls aux_term() once, and not for each distinct response.
  static constexpr bool kAuxTermUsesResponse = false;
  static constexpr int kScalePower = 0;

  template <class Real>
  GPUBAYES_FN static Real aux_term(Real /*y*/, Auxiliary<Real> /*aux*/) {
    return Real(0);
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real /*y*/, Real /*trials*/) {
    return Real(0);
  }
  // Returns the log likelihood without log_constant(), for log_lik().
  template <class Real>
  GPUBAYES_FN static Real log_density(Real y, Real /*trials*/, Real eta, Auxiliary<Real> aux) {
    Real value = Self::template row<true>(y, eta, aux).log_lik;
    for (int i = 0; i < Self::kScalePower; ++i) value = value * aux.value;
    for (int i = 0; i > Self::kScalePower; --i) value = value / aux.value;
    return value + Self::aux_term(y, aux);
  }
};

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
  GPUBAYES_FN static Real log_density(Real y, Real trials, Real eta, Auxiliary<Real> /*aux*/) {
    const Real successes = count_successes(y, trials);
    return log_sequence(successes, trials - successes, eta);
  }
};

struct Gaussian : FamilyBase<Gaussian> {
  static constexpr const char* kName = "gaussian";
  static constexpr bool kHasAux = true, kQuadratic = true;
  static constexpr int kScalePower = -2;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real residual = y - eta;
    return {-0.5 * residual * residual, residual, Real(1), Real(0)};
  }
  template <class Real>
  GPUBAYES_FN static Real aux_term(Real /*y*/, Auxiliary<Real> sigma) {
    return -sigma.log;
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real /*y*/, Real /*trials*/) {
    return Real(-kLogSqrt2Pi);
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

struct Poisson : FamilyBase<Poisson> {
  static constexpr const char* kName = "poisson";

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real mean = exp(eta);
    return {y * eta - mean, y - mean, mean, Real(0)};
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real /*trials*/) {
    return select(y < 2, Real(0), -log_gamma(y + 1));
  }
};

// As a function of eta, this is a logit model with y successes and `size` failures.
struct NegativeBinomial : FamilyBase<NegativeBinomial> {
  static constexpr const char* kName = "negative_binomial";
  static constexpr bool kHasAux = true, kAuxTermUsesResponse = true;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> size) {
    const Real log_odds = eta - size.log, trials = y + size.value;
    const RowTerms<Real> failure = Logit::row<precise>(Real(0), log_odds, size);
    const Real score = mul_add(trials, failure.score, y);
    return {mul_add(trials, failure.log_lik, y * log_odds), score, trials * failure.curvature,
            size.value * failure.log_lik - score};
  }
  template <class Real>
  GPUBAYES_FN static Real aux_term(Real y, Auxiliary<Real> size) {
    return log_gamma(y + size.value) - log_gamma(size.value);
  }
  // The default would lose its digits to cancellation where `size` or y is large.
  template <class Real>
  GPUBAYES_FN static Real log_density(Real y, Real /*trials*/, Real eta, Auxiliary<Real> size) {
    return Logit::log_sequence(y, size.value, eta - size.log) +
           (log_binomial_coefficient(y, size.value) - log1p(y / size.value));
  }
};

struct Gamma : FamilyBase<Gamma> {
  static constexpr const char* kName = "gamma";
  static constexpr bool kHasAux = true;
  static constexpr int kScalePower = 1;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real log_ratio = log(y) - eta, ratio = exp(log_ratio);
    return {log_ratio - (ratio - 1), ratio - 1, ratio, Real(0)};
  }
  // This is a log(a) - a - log Gamma(a), without the cancellation.
  template <class Real>
  GPUBAYES_FN static Real aux_term(Real /*y*/, Auxiliary<Real> shape) {
    const Stirling<Real> parts = stirling(shape.value);
    return shape.log - 0.5 * log(parts.width) - parts.error;
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real /*trials*/) {
    return -log(y);
  }
};

template <class... Family>
struct FamilyList {
  static constexpr int kCount = sizeof...(Family);

  // Calls body(functor) with the family at that index.
  template <class Body>
  GPUBAYES_FN static void with(int index, Body body) {
    int next = 0;
    ((next++ == index ? body(Family()) : void()), ...);
  }
};

using Families = FamilyList<Gaussian, Logit, Probit, Cloglog, Poisson, NegativeBinomial, Gamma>;

}  // namespace gpubayes::regression
