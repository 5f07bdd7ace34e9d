// These are the families of continuous responses without an upper bound.
#pragma once

#include "models/regression/families/gamma_terms.h"
#include "models/regression/families/interval.h"

namespace gpubayes::regression {

struct Gaussian : FamilyBase<Gaussian> {
  static constexpr const char* kName = "gaussian";
  static constexpr bool kGeneral = false, kHasAux = true, kQuadratic = true;
  static constexpr int kScalePower = -2;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> row(Real y, Real eta, Auxiliary<Real> /*aux*/) {
    const Real residual = y - eta;
    return {-0.5 * residual * residual, residual, Real(1), Real(0)};
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> aux_term(Real /*y*/, Auxiliary<Real> sigma) {
    return {-sigma.log, Real(-1)};
  }
};

// Returns the terms of a response that is eta plus a latent variable over `inverse_scale`, with the
// scale as the dispersion. It is censored where its ends differ. `density(z)` gives the terms of
// the latent variable itself.
template <class Link, class Real, class Density>
GPUBAYES_FN RowTerms<Real> location_scale_terms(const RowInputs<Real>& at, Real inverse_scale,
                                                Real log_scale, Density density) {
  // The information about the log of the scale is 2 in a normal row, and 1.8 in a Weibull one.
  constexpr double kAuxCurvature = 2;
  const Real lower = (at.y - at.eta) * inverse_scale, upper = (at.extra - at.eta) * inverse_scale;
  const MaskOf<Real> censored = at.y < at.extra;
  RowTerms<Real> own = density(select(censored, Real(0), lower));
  own = {own.log_lik - log_scale, own.score, own.curvature, -1 - lower * own.score,
         Real(kAuxCurvature)};
  if (any(censored)) {
    const IntervalTerms<Real> interval =
        interval_terms<Link>(lower, select(censored, upper, infinity<Real>()));
    const auto moment = [](Real end, Real score) {
      return select(is_finite(end), end * score, Real(0));
    };
    own = {
        select(censored, interval.log_mass, own.log_lik),
        select(censored, interval.lower_score + interval.upper_score, own.score),
        select(censored, interval.curvature, own.curvature),
        select(censored, -moment(lower, interval.lower_score) - moment(upper, interval.upper_score),
               own.aux_score),
        own.aux_curvature * select(censored, min(interval.curvature, Real(1)), Real(1))};
  }
  own.score = -inverse_scale * own.score;
  own.curvature = inverse_scale * inverse_scale * own.curvature;
  return own;
}

// This is the gaussian family of the general kernel and of log_lik().
struct Normal : GeneralFamily<Normal> {
  static constexpr const char* kName = "normal";
  static constexpr bool kHasAux = true;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    return location_scale_terms<Probit>(
        at, 1 / at.dispersion.value, at.dispersion.log, [&](Real z) {
          RowTerms<Real> standard = Gaussian::row<precise>(Real(0), z, at.dispersion);
          standard.log_lik = standard.log_lik - kLogSqrt2Pi;
          return standard;
        });
  }
};

// The response is the log of a Weibull variable whose mean is exp(eta). So its scale is 1 / shape,
// and its location is eta - log Gamma(1 + 1 / shape).
struct Weibull : GeneralFamily<Weibull> {
  static constexpr const char* kName = "weibull";
  static constexpr bool kHasAux = true;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(RowInputs<Real> at) {
    const Auxiliary<Real> shape = at.dispersion;
    const Pair<Real> gamma = log_gamma_terms(1 + 1 / shape.value);
    at.eta = at.eta - gamma.first;
    RowTerms<Real> result = location_scale_terms<Cloglog>(at, shape.value, -shape.log, [](Real z) {
      const Real hazard = exp(z);
      return RowTerms<Real>{z - hazard, 1 - hazard, hazard, Real(0)};
    });
    result.aux_score = result.score * gamma.second / (1 + shape.value) - result.aux_score;
    return result;
  }
};

struct Student : GeneralFamily<Student> {
  static constexpr const char* kName = "student";
  static constexpr bool kHasAux = true, kHasDf = true;

  // The mean of `weight` is 1, so the curvatures average to the Fisher information.
  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    const Real df = at.df.value, inverse_scale = 1 / at.dispersion.value;
    const Real z = (at.y - at.eta) * inverse_scale, square = z * z, log_ratio = log1p(square / df);
    const Real weight = (df + 1) / (df + square), inverse = 1 / (df + 3);
    return {-0.5 * (df + 1) * log_ratio - at.dispersion.log,
            weight * z * inverse_scale,
            weight * (df + 1) * inverse * inverse_scale * inverse_scale,
            weight * square - 1,
            2 * df * inverse,
            0.5 * (weight * square - df * log_ratio)};
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> aux_term(Real /*y*/, Auxiliary<Real> df) {
    const Pair<Real> rising = log_rising_terms(0.5 * df.value, Real(0.5));
    return {rising.first - 0.5 * (df.log - kLog2) - kLogSqrt2Pi, rising.second - 0.5};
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
  // The information about the log of the shape falls from 1 to 1/2 as the shape grows.
  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    const Real shape = at.dispersion.value;
    const RowTerms<Real> own = row<precise>(at.y, at.eta, at.dispersion);
    return {shape * own.log_lik, shape * own.score, shape * own.curvature, shape * own.log_lik,
            0.5 + 0.5 / (1 + 2 * shape)};
  }
  // This is a log(a) - a - log Gamma(a), without the cancellation.
  template <class Real>
  GPUBAYES_FN static Pair<Real> aux_term(Real /*y*/, Auxiliary<Real> shape) {
    const Stirling<Real> parts = stirling(shape.value);
    return {shape.log - 0.5 * log(parts.width) - parts.error,
            shape.value * log_less_digamma(shape.value)};
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real /*extra*/) {
    return -log(y);
  }
};

}  // namespace gpubayes::regression
