// A Family says which functor a model has, and what its predictors and auxiliary parameters are
// for.
#pragma once

#include <string>

#include "gpubayes/math/lanes.h"

namespace gpubayes::regression {

// Predictor 0 is the mean's. The auxiliary parameters are positive. They are any degrees of freedom
// and then any constant dispersion, or else the gaps between an ordinal response's thresholds.
struct Family {
  // Each gives the functor's predictor from the model's; see links.h.
  enum Transform { kNone, kExp, kReciprocal, kLog, kLogOfSquare, kLogOfReciprocal, kLogitOfExp };

  // This sets the functor's fields, for a plain model if the functor allows one.
  static Family named(const std::string& name);
  static Transform transform_named(const std::string& name);
  // A model that has more than the plain kernel computes must call this.
  void make_general();

  int index;  // This is the functor's position in the list `Families`.
  bool plain, quadratic, aux_term_uses_response, ordinal, categorical, hurdle;
  int scale_power;
  Transform transform;
  int predictors, auxiliaries;
  int dispersion_predictor, zero_predictor;  // Each is 0 if the model has none.
  int anchor;                                // This is the ordinal threshold that is 0.
  double zero;  // The zero predictor is for this response, which is -Inf on a log scale.

  // The kernels' arrays have at least one place for an auxiliary parameter.
  GPUBAYES_FN int aux_places() const { return auxiliaries > 0 ? auxiliaries : 1; }
};

}  // namespace gpubayes::regression
