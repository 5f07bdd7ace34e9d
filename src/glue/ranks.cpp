#include "glue/ranks.h"

#include <thread>

namespace gpubayes::glue {

SEXP start_ranks() {
  return guarded([&] {
    const Ranks ranks = Ranks::world();
    return Rcpp::List::create(
        Rcpp::Named("rank") = ranks.rank, Rcpp::Named("count") = ranks.count,
        Rcpp::Named("local_rank") = ranks.local_rank,
        Rcpp::Named("local_count") = ranks.local_count,
        Rcpp::Named("cores") = static_cast<int>(std::thread::hardware_concurrency()));
  });
}

SEXP gather_bytes(SEXP bytes, SEXP to_all) {
  return guarded([&] {
    Rcpp::List result;
    for (std::string& part :
         Ranks::world().gather({RAW(bytes), RAW(bytes) + XLENGTH(bytes)}, Rcpp::as<bool>(to_all))) {
      result.push_back(Rcpp::RawVector(part.begin(), part.end()));
      std::string().swap(part);
    }
    return result;
  });
}

// `values` are doubles.
SEXP sum_over_ranks(SEXP values) {
  return guarded([&] {
    Rcpp::NumericVector sums = Rcpp::clone(Rcpp::NumericVector(values));
    Ranks::world().sum(sums.begin(), sums.size());
    return sums;
  });
}

SEXP abort_ranks() {
  return guarded([&]() -> SEXP { Ranks::abort(); });
}

SEXP rank_traffic() {
  return guarded([&] {
    return Rcpp::NumericVector{static_cast<double>(traffic().reductions),
                               static_cast<double>(traffic().bytes)};
  });
}

}  // namespace gpubayes::glue
