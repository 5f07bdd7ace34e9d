// This finds each chain's extreme draws, without a copy of the draws.
#include <vector>

#include "base/parallel.h"
#include "glue/glue.h"

namespace gpubayes::glue {

// `draws` is by iteration, chain and variable, and `variables` counts from 1. The result is by
// chain, then maximum and minimum, then variable. It has their rows in as.matrix() of the fit.
SEXP extreme_draws(SEXP draws, SEXP variables) {
  return guarded([&] {
    const Rcpp::IntegerVector extents = Rf_getAttrib(draws, R_DimSymbol);
    const std::vector<int> chosen = Rcpp::as<std::vector<int>>(variables);
    const Index length = extents[0], chains = extents[1];
    const auto count = static_cast<Index>(chosen.size());
    Rcpp::NumericVector result(2 * chains * count);
    const double* values = REAL_RO(draws);
    double* rows = result.begin();
    parallel_for(count, read_settings().threads, [&](Index k) {
      const double* pooled = values + (chosen[k] - 1) * chains * length;
      for (Index chain = 0; chain < chains; ++chain) {
        const double *first = pooled + chain * length, *least = first, *most = first;
        for (const double* draw = first; draw < first + length; ++draw) {
          if (*draw < *least) least = draw;
          if (*draw > *most) most = draw;
        }
        rows[2 * k * chains + chain] = static_cast<double>(most - pooled + 1);
        rows[(2 * k + 1) * chains + chain] = static_cast<double>(least - pooled + 1);
      }
    });
    return result;
  });
}

}  // namespace gpubayes::glue
