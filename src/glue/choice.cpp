// Choice probabilities under posterior draws.
#include "glue/glue.h"
#include "models/panel/choice/call.h"

namespace gpubayes::glue {

// R's choice_probabilities() describes the arguments.
SEXP choice_probabilities(SEXP coefficients, SEXP weights, SEXP design, SEXP task_starts,
                          SEXP task_respondents, SEXP log_scale, SEXP device) {
  return guarded([&]() -> SEXP {
    Settings settings = read_settings(device);
    settings.precision = Precision::kDouble;
    const int draws = Rf_nrows(coefficients), rows = Rf_nrows(design);
    Rcpp::RObject result = allocate(REALSXP, Index{draws} * rows);
    result.attr("dim") = Rcpp::IntegerVector{draws, rows};
    const choice::Call call{REAL_RO(coefficients),
                            REAL_RO(weights),
                            REAL_RO(design),
                            INTEGER_RO(task_starts),
                            Rf_isNull(task_respondents) ? nullptr : INTEGER_RO(task_respondents),
                            REAL(result),
                            draws,
                            Rf_length(weights),
                            rows,
                            Rf_ncols(design),
                            Rf_length(task_starts) - 1,
                            Rf_asLogical(log_scale) == TRUE};
    settings.device = choice::choose_device(call, settings);
    choice::run(call, settings, check_interrupt);
    return result;
  });
}

}  // namespace gpubayes::glue
