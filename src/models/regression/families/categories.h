// These are the families whose response is the number of a category, from 0.
#pragma once

#include "models/regression/families/interval.h"

namespace gpubayes::regression {

// The response is at most c if eta plus a latent variable is below threshold c. Threshold `anchor`
// is 0, and the auxiliary parameters are the gaps between the thresholds. Gap g is the width of
// category g + 1.
struct Thresholds {
  int gaps, anchor;

  // Returns the ends of category y. gap(g) returns that gap's value.
  template <class Real, class Gap>
  GPUBAYES_FN Pair<Real> around(Real y, Gap gap) const {
    Real lower(0), width(0);
    for (int g = 0; g < gaps; ++g) {
      const Real value = gap(g);
      lower = mul_add(shift(y, g), value, lower);
      width = select(y == g + 1, value, width);
    }
    return {select(y == 0, -infinity<Real>(), lower),
            select(y > gaps, infinity<Real>(), lower + width)};
  }
  // Returns the derivative with respect to gap g, from the row's score and its upper end's.
  template <class Real>
  GPUBAYES_FN Real gap_score(Real y, int g, Real score, Real upper_score) const {
    return select(y == g + 1, upper_score, Real(0)) - shift(y, g) * score;
  }

 private:
  // Both ends of category y move by this multiple of gap g.
  template <class Real>
  GPUBAYES_FN Real shift(Real y, int g) const {
    return g < anchor ? select(y > g + 1, Real(0), Real(-1)) : select(y > g + 1, Real(1), Real(0));
  }
};

// The inputs are the ends of the row's category. The `aux_score` is that of its upper end.
template <class Self, class Link>
struct Cumulative : GeneralFamily<Self> {
  static constexpr bool kOrdinal = true;

  template <bool precise, class Real>
  GPUBAYES_FN static RowTerms<Real> terms(const RowInputs<Real>& at) {
    const IntervalTerms<Real> mass =
        Self::template interval<precise>(at.y - at.eta, at.extra - at.eta);
    return {mass.log_mass, -mass.lower_score - mass.upper_score, mass.curvature, mass.upper_score};
  }
  template <bool precise, class Real>
  GPUBAYES_FN static IntervalTerms<Real> interval(Real lower, Real upper) {
    return interval_terms<Link>(lower, upper);
  }
};

struct CumulativeLogit : Cumulative<CumulativeLogit, Logit> {
  static constexpr const char* kName = "cumulative_logit";

  template <bool precise, class Real>
  GPUBAYES_FN static IntervalTerms<Real> interval(Real lower, Real upper) {
    if constexpr (precise) {
      return interval_terms<Logit>(lower, upper);
    } else {
      return quick_logistic_interval(lower, upper);
    }
  }
};

struct CumulativeProbit : Cumulative<CumulativeProbit, Probit> {
  static constexpr const char* kName = "cumulative_probit";
};

// Predictor k is the log odds of category k + 1 against category 0.
struct Categorical : GeneralFamily<Categorical> {
  static constexpr const char* kName = "categorical";
  static constexpr bool kGeneral = false;  // The general kernel has a loop of its own for it.

  template <class Real>
  struct Odds {
    Real log_lik, total, top;
  };

  // eta(k) returns a predictor. keep(k, odds) then gets its exp(eta - top), which is never 0.
  // `total` is the sum of those over all the categories.
  template <class Real, class Eta, class Keep>
  GPUBAYES_FN static Odds<Real> odds(Real y, int predictors, Eta eta, Keep keep) {
    constexpr double kMinLogOdds = -600;
    Real top(0), chosen(0);
    for (int k = 0; k < predictors; ++k) {
      top = max(eta(k), top);
      chosen = select(y == k + 1, eta(k), chosen);
    }
    Real total = exp(-top);
    for (int k = 0; k < predictors; ++k) {
      const Real own = exp(max(eta(k) - top, Real(kMinLogOdds)));
      keep(k, own);
      total = total + own;
    }
    return {chosen - top - log(total), total, top};
  }
};

}  // namespace gpubayes::regression
