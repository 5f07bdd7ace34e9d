// The likelihoods of a regression. A new one is a functor here, named in Families, and an entry in
// R/families.R.
//
// With an auxiliary parameter a, a row of weight 1 has the log likelihood
//   a^kScalePower row(y, eta, a).log_lik + aux_term(y, a),
// up to a constant. A binomial y is a proportion, and its trials are in its weight.
#pragma once

#include "gpubayes/math/saddle_point.h"
#include "gpubayes/math/standard_normal.h"

namespace gpubayes::regression {

// The log likelihood, its slope and negative curvature in eta, and its slope in log(a).
template <class Real>
struct RowTerms {
  Real log_lik, score, curvature, aux_gradient;
};

template <class Real>
struct Auxiliary {
  Real value, log;
};

// What a family need not state.
struct FamilyBase {
  static constexpr bool kHasAux = false;
  static constexpr bool kQuadratic = false;
  static constexpr int kScalePower = 0;
  GPUBAYES_FN static double aux_term(double /*y*/, Auxiliary<double> /*aux*/) { return 0; }
};

struct Gaussian : FamilyBase {
  static constexpr const char* kName = "gaussian";
  static constexpr bool kHasAux = true, kQuadratic = true;
  static constexpr int kScalePower = -2;

  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real residual = y - eta;
    return {-0.5 * residual * residual, residual, Real(1), Real(0)};
  }
  GPUBAYES_FN static double aux_term(double /*y*/, Auxiliary<double> sigma) { return -sigma.log; }
};

struct Logit : FamilyBase {
  static constexpr const char* kName = "logit";

  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real odds = exp(-abs(eta)), large = 1 / (1 + odds), small = odds * large;
    const Real log_lik = y * eta - max(eta, Real(0)) - log_of_normal(1 + odds);
    return {log_lik, select(eta < 0, y - small, y - 1 + small), small * large, Real(0)};
  }
};

struct Probit : FamilyBase {
  static constexpr const char* kName = "probit";

  // `small` is the smaller probability, `rare` the share of outcomes on its side, and each ratio is
  // the density over a probability.
  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real z = abs(eta), exponent = -0.5 * z * z, gaussian_factor = exp(exponent);
    const Real scaled = normal_scaled_tail(z), small = scaled * gaussian_factor;
    const Real rare = select(eta < 0, y, 1 - y), common = 1 - rare;
    const Real small_ratio = kInverseSqrt2Pi / scaled;
    const Real large_ratio = kInverseSqrt2Pi * gaussian_factor / (1 - small);
    const Real up = common * large_ratio, down = rare * small_ratio;
    return {rare * (log_of_normal(scaled) + exponent) + common * log_of_normal(1 - small),
            select(eta < 0, down - up, up - down),
            up * (large_ratio + z) + down * max(small_ratio - z, Real(0)), Real(0)};
  }
};

struct Cloglog : FamilyBase {
  static constexpr const char* kName = "cloglog";

  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    // Below the floor log(p) is eta to rounding. Above the ceiling p is 1.
    const Real bounded = min(max(eta, Real(-100)), Real(100));
    const Real hazard = exp(bounded), p = -expm1(-hazard), ratio = hazard * (1 - p) / p;
    const Real failures = (1 - y) * hazard;
    return {y * (log_of_normal(p) + min(eta - bounded, Real(0))) - failures, y * ratio - failures,
            y * ratio * max(ratio + hazard - 1, Real(0)) + failures, Real(0)};
  }
};

struct Poisson : FamilyBase {
  static constexpr const char* kName = "poisson";

  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real mean = exp(eta);
    return {y * eta - mean, y - mean, mean, Real(0)};
  }
};

// In eta it is a logit of y successes and `size` failures.
struct NegativeBinomial : FamilyBase {
  static constexpr const char* kName = "negative_binomial";
  static constexpr bool kHasAux = true;

  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> size) {
    const Real log_odds = eta - size.log, trials = y + size.value;
    const RowTerms<Real> failure = Logit::row(Real(0), log_odds, size);
    const Real score = mul_add(trials, failure.score, y);
    return {mul_add(trials, failure.log_lik, y * log_odds), score, trials * failure.curvature,
            size.value * failure.log_lik - score};
  }
  GPUBAYES_FN static double aux_term(double y, Auxiliary<double> size) {
    return log_gamma(y + size.value) - log_gamma(size.value);
  }
};

struct Gamma : FamilyBase {
  static constexpr const char* kName = "gamma";
  static constexpr bool kHasAux = true;
  static constexpr int kScalePower = 1;

  template <class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real log_ratio = log(y) - eta, ratio = exp(log_ratio);
    return {log_ratio - (ratio - 1), ratio - 1, ratio, Real(0)};
  }
  // a log(a) - a - log Gamma(a), without the cancellation
  GPUBAYES_FN static double aux_term(double /*y*/, Auxiliary<double> shape) {
    const Stirling<double> parts = stirling(shape.value);
    return shape.log - 0.5 * log(parts.width) - parts.error;
  }
};

template <class... Family>
struct List {
  static constexpr int kCount = sizeof...(Family);

  // body(the family with that index)
  template <class Body>
  GPUBAYES_FN static void with(int index, Body body) {
    int next = 0;
    ((next++ == index ? body(Family()) : void()), ...);
  }
};

using Families = List<Gaussian, Logit, Probit, Cloglog, Poisson, NegativeBinomial, Gamma>;

}  // namespace gpubayes::regression
