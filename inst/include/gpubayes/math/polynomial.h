#pragma once

#include "gpubayes/math/lanes.h"

// These macros define and read a table of double coefficients. The GPU spends two instructions on a
// literal double and at most one on constant memory, so it gets a copy there that the compiler
// cannot fold.
#if defined(__CUDACC__)
#define GPUBAYES_TABLE(name, ...)          \
  constexpr double name[] = {__VA_ARGS__}; \
  static __constant__ double name##OnDevice[] = {__VA_ARGS__}
#else
#define GPUBAYES_TABLE(name, ...) constexpr double name[] = {__VA_ARGS__}
#endif
#if defined(__CUDA_ARCH__)
#define GPUBAYES_READ(name) name##OnDevice
#else
#define GPUBAYES_READ(name) name
#endif

namespace gpubayes {
namespace detail {

// Returns c[first] + c[first + stride] y + c[first + 2 stride] y^2 + ...
template <int first, int stride, class Real, class Scalar, int count>
GPUBAYES_FN Real horner(Real y, const Scalar (&c)[count]) {
  if constexpr (first + stride >= count) {
    return Real(c[first]);
  } else {
    return mul_add(horner<first + stride, stride>(y, c), y, Real(c[first]));
  }
}

}  // namespace detail

// Returns c[0] + c[1] x + c[2] x^2 + ... The odd and even terms of a long polynomial are evaluated
// separately, for instruction-level parallelism.
template <class Real, class Scalar, int count>
GPUBAYES_FN Real polynomial(Real x, const Scalar (&c)[count]) {
  if constexpr (count < 7) {
    return detail::horner<0, 1>(x, c);
  } else {
    const Real y = x * x;
    return mul_add(detail::horner<1, 2>(y, c), x, detail::horner<0, 2>(y, c));
  }
}

}  // namespace gpubayes
