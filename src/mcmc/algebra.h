// This sets Armadillo up to print nothing and to start no threads. Include this, never <armadillo>.
#pragma once

#include <cstdlib>
#include <ostream>

#include "gpubayes/linalg/extent.h"
#include "mcmc/product.h"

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
// Armadillo's own aligned allocation takes as long as a small product.
#define ARMA_ALIEN_MEM_ALLOC_FUNCTION std::malloc
#define ARMA_ALIEN_MEM_FREE_FUNCTION std::free
#include <armadillo>

namespace gpubayes {

// This reads the lower triangle, and returns false unless that is finite and positive definite.
inline bool cholesky(arma::mat& lower, const arma::mat& matrix) {
  return matrix.is_finite() && arma::chol(lower, arma::symmatl(matrix), "lower");
}

// Only the result of a product is written through this view.
inline dense::Matrix view_of(const arma::mat& matrix) {
  const auto rows = static_cast<int>(matrix.n_rows);
  return {const_cast<double*>(matrix.memptr()), rows, static_cast<int>(matrix.n_cols), 1, rows};
}

// This is for the small products of every sweep, where R's own BLAS is several times slower.
inline arma::mat times(const arma::mat& left, const arma::mat& right) {
  arma::mat result(left.n_rows, right.n_cols, arma::fill::none);
  gpubayes::multiply({view_of(result), view_of(left), view_of(right)});
  return result;
}

// The result is all NaN if the matrix is singular.
inline arma::mat invert_lower(const arma::mat& lower) {
  arma::mat inverse;
  if (!arma::inv(inverse, arma::trimatl(lower))) {
    inverse.set_size(arma::size(lower));
    inverse.fill(arma::datum::nan);
  }
  return inverse;
}

// The matrix must be triangular, with a positive diagonal.
inline double log_determinant(const arma::mat& triangle) {
  double total = 0;
  for (arma::uword i = 0; i < triangle.n_rows; ++i) total += std::log(triangle.at(i, i));
  return total;
}

}  // namespace gpubayes
