// Armadillo, set up to print nothing and to start no threads. Include this, never <armadillo>.
#pragma once

#include <ostream>

namespace gpubayes {
inline std::ostream& silent_stream() {
  static std::ostream stream(nullptr);
  return stream;
}
}  // namespace gpubayes

#define ARMA_COUT_STREAM gpubayes::silent_stream()
#define ARMA_CERR_STREAM gpubayes::silent_stream()
#define ARMA_WARN_LEVEL 0
#define ARMA_DONT_USE_WRAPPER
#define ARMA_DONT_USE_OPENMP
#define ARMA_USE_LAPACK
#define ARMA_USE_BLAS
#include <armadillo>
