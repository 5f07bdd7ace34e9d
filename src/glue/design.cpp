// These entry points do R's work on a large model matrix with several threads.
#include <numeric>

#include "base/parallel.h"
#include "glue/glue.h"
#include "models/regression/gram.h"

namespace gpubayes::glue {
namespace {

// Starting threads takes longer than it saves on fewer values than this.
int threads_for(Index values) { return values < 100000 ? 1 : read_settings().threads; }

}  // namespace

SEXP centred_gram(SEXP x, SEXP centre, SEXP weights) {
  return guarded([&] {
    const arma::mat gram = regression::weighted_gram(
        {Rf_nrows(x), Rf_ncols(x), REAL_RO(x), REAL_RO(centre), optional_values(weights)},
        read_settings().threads);
    return Rcpp::NumericMatrix(Rf_ncols(x), Rf_ncols(x), gram.begin());
  });
}

// This is crossprod(x, values) for a vector.
SEXP column_products(SEXP x, SEXP values) {
  return guarded([&] {
    const Index rows = Rf_nrows(x);
    Rcpp::NumericVector result(Rf_ncols(x));
    const double *matrix = REAL_RO(x), *vector = REAL_RO(values);
    double* products = result.begin();
    parallel_for(result.size(), threads_for(Rf_xlength(x)), [&](Index j) {
      products[j] = std::inner_product(vector, vector + rows, matrix + j * rows, 0.0);
    });
    return result;
  });
}

// This is unlist() for a list of doubles.
SEXP join_columns(SEXP columns) {
  return guarded([&] {
    std::vector<const double*> sources;
    std::vector<Index> starts{0};
    for (R_xlen_t j = 0; j < Rf_xlength(columns); ++j) {
      sources.push_back(REAL_RO(VECTOR_ELT(columns, j)));
      starts.push_back(starts.back() + Rf_xlength(VECTOR_ELT(columns, j)));
    }
    Rcpp::RObject result = allocate(REALSXP, starts.back());
    double* joined = REAL(result);
    parallel_for(static_cast<Index>(sources.size()), threads_for(starts.back()), [&](Index j) {
      std::copy_n(sources[j], starts[j + 1] - starts[j], joined + starts[j]);
    });
    return result;
  });
}

}  // namespace gpubayes::glue
