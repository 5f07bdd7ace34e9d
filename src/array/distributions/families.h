// The distributions that R can call.
#pragma once

#include "array/distributions/family_list.h"
#include "gpubayes.h"

namespace gpubayes {

using Families =
    FamilyList<Beta, Binomial, Cauchy, ChiSquared, Exponential, FisherF, Gamma, Geometric,
               Hypergeometric, InverseGamma, Logistic, Lognormal, NegativeBinomial,
               NegativeBinomialMean, Normal, Poisson, StudentT, TruncatedNormal, Uniform, Weibull>;

}  // namespace gpubayes
