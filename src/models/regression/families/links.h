// A link other than the functor's own is a transform of the predictor.
#pragma once

#include "models/regression/families/family.h"
#include "models/regression/families/terms.h"

namespace gpubayes::regression {

// These are the functor's predictor, its derivative, and 0 or -Inf if the model's is out of range.
template <class Real>
struct Transformed {
  Real eta, slope, log_lik;
};

// Out of range the derivatives stay finite, so that a Hessian can be taken next to the boundary.
template <class Real>
GPUBAYES_FN Transformed<Real> transform(Family::Transform kind, Real eta) {
  if (kind == Family::kNone) return {eta, Real(1), Real(0)};
  if (kind == Family::kExp) {
    const Real mean = exp(eta);
    return {mean, mean, Real(0)};
  }
  constexpr double kNearest = 1e-30;
  const Real inside = kind == Family::kLogitOfExp ? -eta : eta,
             size = max(abs(eta), Real(kNearest));
  const Real log_lik = select(inside < 0, -infinity<Real>(), Real(0));
  if (kind == Family::kReciprocal) return {1 / size, -1 / (size * size), log_lik};
  if (kind == Family::kLogitOfExp) {
    const Real failure = -expm1(-size);
    return {-size - log(failure), 1 / failure, log_lik};
  }
  const double power = kind == Family::kLog ? 1 : kind == Family::kLogOfSquare ? 2 : -1;
  return {power * log(size), power / size, log_lik};
}

}  // namespace gpubayes::regression
