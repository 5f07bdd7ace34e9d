// With the probability whose log odds are the zero predictor, a response is 0 for certain.
// Otherwise it comes from the family, which in a hurdle model has no zeros.
#pragma once

#include "models/regression/families/binomial.h"

namespace gpubayes::regression {

// `share` is the probability that the family gave this response. The score and the curvature are
// those of the zero predictor.
template <class Real>
struct ZeroTerms {
  Real log_lik, share, score, curvature;
};

// `log_lik` is the family's own. Where the response is 0, it must be normalised.
template <bool precise, class Real>
GPUBAYES_FN ZeroTerms<Real> zero_terms(MaskOf<Real> is_zero, bool hurdle, Real eta, Real log_lik) {
  const Auxiliary<Real> none{Real(1), Real(0)};
  const RowTerms<Real> part = Logit::row<precise>(select(is_zero, Real(1), Real(0)), eta, none);
  if (hurdle) {
    return {part.log_lik + select(is_zero, Real(0), log_lik), select(is_zero, Real(0), Real(1)),
            part.score, part.curvature};
  }
  constexpr double kImpossible = -1e300;
  const RowTerms<Real> certain =
      Logit::row<precise>(Real(0), max(log_lik, Real(kImpossible)) - eta, none);
  return {part.log_lik + select(is_zero, -certain.log_lik, log_lik),
          select(is_zero, -certain.score, Real(1)),
          part.score + select(is_zero, certain.score, Real(0)),
          max(part.curvature - select(is_zero, certain.curvature, Real(0)), Real(0))};
}

}  // namespace gpubayes::regression
