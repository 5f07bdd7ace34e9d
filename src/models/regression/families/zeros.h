// With the probability whose log odds are the zero predictor, a response is 0 for certain.
// Otherwise it comes from the family, which in a hurdle model has no zeros.
#pragma once

#include "models/regression/families/terms.h"

namespace gpubayes::regression {

// `share` is the probability that the family gave this response. The score and the curvature are
// those of the zero predictor.
template <class Real>
struct ZeroTerms {
  Real log_lik, share, score, curvature;
};

// `log_lik` is the family's own. Where the response is 0, it must be normalised. The likelihood is
// then (exp(eta) + exp(log_lik)) / (1 + exp(eta)), and elsewhere it lacks the first term. Each sum
// is its larger term times 1 plus a ratio, so that one logarithm and one division serve both.
template <bool precise, class Real>
GPUBAYES_FN ZeroTerms<Real> zero_terms(MaskOf<Real> is_zero, bool hurdle, Real eta, Real log_lik) {
  const MaskOf<Real> is_certain = hurdle ? is_zero : is_zero && log_lik < eta;
  const Real odds = exp(-abs(eta));
  const Real ratio = hurdle ? Real(0) : select(is_zero, exp(-abs(log_lik - eta)), Real(0));
  const Real inverse = 1 / ((1 + odds) * (1 + ratio));
  const Real likelier = (1 + ratio) * inverse, larger = (1 + odds) * inverse;
  const Real chance = select(eta < 0, odds * likelier, likelier);
  const Real share = select(is_certain, ratio * larger, larger);
  return {select(is_certain, eta, log_lik) - max(eta, Real(0)) +
              log_one_plus<precise>((ratio - odds) * likelier),
          share, 1 - share - chance,
          max(odds * likelier * likelier - ratio * larger * larger, Real(0))};
}

}  // namespace gpubayes::regression
