// This lists the likelihoods of a regression, which serve both the sampler and R's log_lik(). A new
// one is a functor as terms.h describes it, its name here, and an entry in R/families.R.
#pragma once

#include "models/regression/families/beta.h"
#include "models/regression/families/categories.h"
#include "models/regression/families/continuous.h"
#include "models/regression/families/counts.h"

namespace gpubayes::regression {

template <class... Functor>
struct FamilyList {
  static constexpr int kCount = sizeof...(Functor);

  // Calls body(functor) with the family at that index.
  template <class Body>
  GPUBAYES_FN static void with(int index, Body body) {
    int next = 0;
    ((next++ == index ? body(Functor()) : void()), ...);
  }
};

using Families =
    FamilyList<Gaussian, Logit, Probit, Cloglog, Poisson, NegativeBinomial, Gamma,
               LinearNegativeBinomial, TruncatedPoisson, TruncatedNegativeBinomial, Normal, Student,
               Weibull, Beta, BetaBinomial, CumulativeLogit, CumulativeProbit, Categorical>;

}  // namespace gpubayes::regression
