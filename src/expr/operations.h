// A graph has the elementwise operations of resident vectors, and the few more that are here.
// expr/derivatives.cpp has their derivatives.
#pragma once

#include "expr/elementwise.h"
#include "expr/incomplete.h"
#include "gpubayes/math/saddle_point.h"
#include "gpubayes/math/standard_normal.h"

// In softplus and logistic, b is exp(-|a|), which they can then share. "scale" is a product in
// which a 0 cancels anything. log_pgamma takes the log of a point, a shape and whether the tail is
// the lower one. log_pbeta takes the logit of a point and two shapes, and gives the lower tail. A
// slope is the derivative in the first operand.
// clang-format off
#define GPUBAYES_MODEL_OPERATIONS(X)                                                              \
  X(Scale,       "scale",            2, 0, select(a == 0 || b == 0, R(0), a * b))                 \
  X(Larger,      "pmax",             2, 0, select(is_nan(b), b, max(a, b)))                       \
  X(Softplus,    "softplus",         2, 0, max(a, R(0)) + log1p(b))                               \
  X(Logistic,    "logistic",         2, 0, select(a < 0, b, R(1)) / (1 + b))                      \
  X(Pnorm,       "pnorm",            1, 0, normal_cdf(a, Tail{true, false}))                      \
  X(LogPnorm,    "log_pnorm",        1, 0, normal_cdf(a, Tail{true, true}))                       \
  X(Qnorm,       "qnorm",            1, 0, nan_if<R>(!(a > 0 && a < 1)).otherwise(normal_quantile(a, Tail()))) \
  X(LogGammaPos, "positive_lgamma",  1, 0, log_gamma(a))                                          \
  X(DigammaPos,  "positive_digamma", 1, 0, positive_polygamma<1>(a))                              \
  X(LogPgamma,   "log_pgamma",       3, 0, log_gamma_tail(a, b, c).first)                         \
  X(PgammaSlope, "log_pgamma_slope", 3, 0, log_gamma_tail(a, b, c).second)                        \
  X(LogPbeta,    "log_pbeta",        3, 0, log_beta_tail(a, b, c).first)                          \
  X(PbetaSlope,  "log_pbeta_slope",  3, 0, log_beta_tail(a, b, c).second)
// clang-format on

#define GPUBAYES_GRAPH_OPERATIONS(X) GPUBAYES_OPERATIONS(X) GPUBAYES_MODEL_OPERATIONS(X)

namespace gpubayes::vec::operations {
GPUBAYES_MODEL_OPERATIONS(GPUBAYES_FUNCTOR)  // NOLINT(misc-redundant-expression): a is not whole
}

namespace gpubayes::vec {
constexpr OperationTraits kGraphOperations[] = {GPUBAYES_GRAPH_OPERATIONS(GPUBAYES_TRAITS)};
}

namespace gpubayes::expr {

constexpr const vec::OperationTraits* kOperations = vec::kGraphOperations;

// Generated code calls the operations by these names.
#define GPUBAYES_NAME(Name, name, arity, flags, formula) #Name,
constexpr const char* kFunctors[] = {GPUBAYES_GRAPH_OPERATIONS(GPUBAYES_NAME)};
#undef GPUBAYES_NAME

// Logical results are 0 or 1.
template <class Operation, class Real>
GPUBAYES_FN Real compute(Real a, Real b, Real c) {
  if constexpr ((Operation::kFlags & vec::kTest) != 0) {
    return select(Operation::of(a, b, c), Real(1), Real(0));
  } else if constexpr ((Operation::kFlags & vec::kLogical) != 0) {
    return vec::sign_of(Operation::of(a, b, c));
  } else {
    return Operation::of(a, b, c);
  }
}

}  // namespace gpubayes::expr
