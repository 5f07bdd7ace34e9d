// This is the contract of a family's functor.
//
// A row's log likelihood is terms(row).log_lik + aux_term(y, a) + log_constant(y, extra), where a
// is the dispersion, or the degrees of freedom if the family has them. If a is the same in all
// rows, the sampler calls aux_term() once for each distinct response, and not for each row.
//
// A plain family also has row(), for the leaner kernel of models with one predictor and nothing
// else. Its terms are row(y, eta, a) times a^kScalePower.
//
// The sampler sums many rows, so it needs only a small absolute error, and `precise` is false. For
// log_lik() it is true, which also keeps the relative error small where a probability is near 1.
#pragma once

#include "gpubayes/math/saddle_point.h"

namespace gpubayes::regression {

template <class Real>
struct Auxiliary {
  Real value, log;

  // Within these bounds, products of a few such values neither overflow nor vanish.
  GPUBAYES_FN static Auxiliary from_predictor(Real eta) {
    constexpr double kLimit = 150;
    const Real bounded = min(max(eta, Real(-kLimit)), Real(kLimit));
    return {exp(bounded), bounded};
  }
};

// `extra` is a row's trials, of which y is the share of successes. For a censored or ordinal
// response, y and `extra` are the ends of an interval.
template <class Real>
struct RowInputs {
  Real y, extra, eta;
  Auxiliary<Real> dispersion, df;
};

// A score is a derivative of the log likelihood: with respect to eta, the log of the dispersion, or
// the log of the degrees of freedom. A curvature approximates the negated second derivative, and is
// never negative. Errors in either slow the sampler, but do not bias it.
template <class Real>
struct RowTerms {
  Real log_lik, score, curvature, aux_score;
  Real aux_curvature = Real(0), df_score = Real(0);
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

// A family has kName, and row() or terms(). It replaces those of these defaults that do not suit
// it.
template <class Self>
struct FamilyBase {
  // A family is compiled into the plain kernel, the general kernel, or both.
  static constexpr bool kPlain = true, kGeneral = true;
  static constexpr bool kHasAux = false, kHasDf = false, kOrdinal = false;
  // If this is true, the log likelihood is quadratic in eta, and the sampler uses exact draws.
  static constexpr bool kQuadratic = false;
  // If this is false, one call of aux_term() serves all the responses.
  static constexpr bool kAuxTermUsesResponse = false;
  static constexpr int kScalePower = 0;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    return Self::template row<precise>(at.y, at.eta, at.dispersion);
  }
  // Returns the term, and its derivative with respect to the log of its parameter.
  template <class Real>
  GPUBAYES_FN static Pair<Real> aux_term(Real /*y*/, Auxiliary<Real> /*aux*/) {
    return {Real(0), Real(0)};
  }
  template <class Real>
  GPUBAYES_FN static Real log_constant(Real /*y*/, Real /*extra*/) {
    return Real(0);
  }
  // Returns the log likelihood without log_constant(), for log_lik().
  template <class Real>
  GPUBAYES_FN static Real log_density(const RowInputs<Real>& at) {
    return Self::template terms<true>(at).log_lik +
           Self::aux_term(at.y, Self::kHasDf ? at.df : at.dispersion).first;
  }
};

template <class Self>
struct GeneralFamily : FamilyBase<Self> {
  static constexpr bool kPlain = false;
};

}  // namespace gpubayes::regression
