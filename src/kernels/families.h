// The distributions that R can call.
#pragma once

#include "gpubayes/dist/beta.h"
#include "gpubayes/dist/binomial.h"
#include "gpubayes/dist/cauchy.h"
#include "gpubayes/dist/chi_squared.h"
#include "gpubayes/dist/exponential.h"
#include "gpubayes/dist/fisher_f.h"
#include "gpubayes/dist/gamma.h"
#include "gpubayes/dist/geometric.h"
#include "gpubayes/dist/hypergeometric.h"
#include "gpubayes/dist/inverse_gamma.h"
#include "gpubayes/dist/logistic.h"
#include "gpubayes/dist/lognormal.h"
#include "gpubayes/dist/negative_binomial.h"
#include "gpubayes/dist/normal.h"
#include "gpubayes/dist/poisson.h"
#include "gpubayes/dist/student_t.h"
#include "gpubayes/dist/truncated_normal.h"
#include "gpubayes/dist/uniform.h"
#include "gpubayes/dist/weibull.h"
#include "kernels/family_list.h"

namespace gpubayes {

using Families = FamilyList<Beta, Binomial, Cauchy, ChiSquared, Exponential, FisherF, Gamma, Geometric, Hypergeometric, InverseGamma, Logistic, Lognormal, NegativeBinomial, NegativeBinomialMean, Normal, Poisson, StudentT, TruncatedNormal, Uniform, Weibull>;

}  // namespace gpubayes
