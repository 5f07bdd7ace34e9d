// These are the families of counts.
#pragma once

#include "models/regression/families/binomial.h"
#include "models/regression/families/gamma_terms.h"

namespace gpubayes::regression {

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
  // The size may be huge here, and would then magnify the absolute error of row<false>(). The
  // information about its log is about half the square of the mean's share of mean + size.
  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    RowTerms<Real> result = row<true>(at.y, at.eta, at.dispersion);
    const Real share = (at.y - result.score) / (at.y + at.dispersion.value);
    result.aux_curvature = 0.5 * share * share;
    return result;
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> aux_term(Real y, Auxiliary<Real> size) {
    return log_rising_terms(size.value, y);
  }
  // The default would lose its digits to cancellation where `size` or y is large.
  template <class Real>
  GPUBAYES_FN static Real log_density(const RowInputs<Real>& at) {
    const Auxiliary<Real> size = at.dispersion;
    return Logit::log_sequence(at.y, size.value, at.eta - size.log) +
           (log_binomial_coefficient(at.y, size.value) - log1p(at.y / size.value));
  }
};

// This negative binomial's size is its dispersion times its mean, so its variance is proportional
// to the mean. The size differs between rows, so all of its terms are the row's.
struct LinearNegativeBinomial : GeneralFamily<LinearNegativeBinomial> {
  static constexpr const char* kName = "nbinom1";
  static constexpr bool kHasAux = true;

  template <class Real>
  GPUBAYES_FN static RowInputs<Real> with_size(RowInputs<Real> at) {
    at.dispersion = Auxiliary<Real>::from_predictor(at.eta + at.dispersion.log);
    return at;
  }
  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    const RowInputs<Real> sized = with_size(at);
    const RowTerms<Real> own = NegativeBinomial::terms<precise>(sized);
    const Pair<Real> rising = NegativeBinomial::aux_term(at.y, sized.dispersion);
    const Real size_score = own.aux_score + rising.second;
    const Real size_curvature = own.aux_curvature * min(sized.dispersion.value, Real(1));
    return {own.log_lik + rising.first, own.score + size_score, own.curvature + size_curvature,
            size_score, size_curvature};
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real y, Real /*extra*/) {
    return Poisson::log_constant(y, y);
  }
};

// These are counts given that they are not 0.
template <class Counts>
struct Truncated : Counts {
  static constexpr bool kPlain = false;

  // Below this bound a count is 1 to rounding, and the chance of any count would underflow.
  template <class Real>
  GPUBAYES_FN static RowInputs<Real> bounded(RowInputs<Real> at, Real y) {
    constexpr double kMinEta = -300;
    at.y = y;
    at.eta = max(at.eta, Real(kMinEta));
    return at;
  }

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    const RowTerms<Real> own = Counts::template terms<true>(bounded(at, at.y));
    const RowTerms<Real> zero = Counts::template terms<true>(bounded(at, Real(0)));
    const Real positive = -expm1(zero.log_lik), inverse = 1 / positive, odds = inverse - 1;
    const Real pull = odds * zero.score;
    return {own.log_lik - log_of_normal(positive), own.score + pull,
            max(own.curvature + odds * zero.curvature - pull * (inverse * zero.score), Real(0)),
            own.aux_score + odds * zero.aux_score, own.aux_curvature * positive};
  }
  template <class Real>
  GPUBAYES_FN static Real log_density(const RowInputs<Real>& at) {
    const Real log_zero = Counts::template terms<true>(bounded(at, Real(0))).log_lik;
    return Counts::log_density(bounded(at, at.y)) - log(-expm1(log_zero));
  }
};

struct TruncatedPoisson : Truncated<Poisson> {
  static constexpr const char* kName = "truncated_poisson";
};

struct TruncatedNegativeBinomial : Truncated<NegativeBinomial> {
  static constexpr const char* kName = "truncated_negative_binomial";
};

}  // namespace gpubayes::regression
