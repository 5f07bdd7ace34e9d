#include "glue/glue.h"

#include "base/process.h"

namespace gpubayes::glue {

Rcpp::Function package_function(const char* name) {
  return Rcpp::Environment::namespace_env("gpubayes").get(name);
}

void signal(const char* function, const std::string& message) {
  package_function(function)(message);
}

SEXP announce(SEXP result) {
  const Rcpp::RObject kept(result);
  signal("inform", take_notice());
  return kept;
}

Rcpp::RObject allocate(SEXPTYPE type, Index length) {
  Rcpp::RObject vector = Rcpp::unwindProtect([&] { return Rf_allocVector(type, length); });
  if (type == REALSXP) advise_huge_pages(REAL(vector), length * sizeof(double));
  if (type == INTSXP) advise_huge_pages(INTEGER(vector), length * sizeof(int));
  return vector;
}

void check_interrupt() {
  Rcpp::unwindProtect([] {
    R_CheckUserInterrupt();
    return R_NilValue;
  });
}

std::string describe(SEXP value) {
  const Rcpp::Language quoted("quote", value);
  return Rcpp::as<std::string>(package_function("describe")(quoted));
}

U64 draw_key() {
  // This takes sixteen bits at a time, because some of R's generators have fewer than 32.
  U64 key = 0;
  Rcpp::unwindProtect([&] {
    GetRNGstate();
    for (int part = 0; part < 4; ++part) key = key << 16 | static_cast<U64>(unif_rand() * 65536);
    PutRNGstate();
    return R_NilValue;
  });
  return key;
}

}  // namespace gpubayes::glue
