// The distributions that R can call.
#pragma once

#include "array/distributions/family_list.h"
#include "gpubayes.h"

namespace gpubayes {

#define GPUBAYES_FAMILIES(X)                                                            \
  X(Beta), X(Binomial), X(Cauchy), X(ChiSquared), X(Exponential), X(FisherF), X(Gamma), \
      X(Geometric), X(Hypergeometric), X(InverseGamma), X(Logistic), X(Lognormal),      \
      X(NegativeBinomial), X(NegativeBinomialMean), X(Normal), X(Poisson), X(StudentT), \
      X(TruncatedNormal), X(Uniform), X(Weibull)

#define GPUBAYES_CLASS(Name) Name
using Families = FamilyList<GPUBAYES_FAMILIES(GPUBAYES_CLASS)>;
#undef GPUBAYES_CLASS

// Generated code calls them by these names.
#define GPUBAYES_NAME(Name) #Name
constexpr const char* kFamilyNames[] = {GPUBAYES_FAMILIES(GPUBAYES_NAME)};
#undef GPUBAYES_NAME

}  // namespace gpubayes
