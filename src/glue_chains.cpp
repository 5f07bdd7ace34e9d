// Running chains and diagnosing their draws, for every sampler.
#include <algorithm>

#include "glue.h"
#include "mcmc/diagnostics.h"
#include "runtime/parallel.h"

namespace gpubayes::glue {

Plan::Plan(const Rcpp::List& plan)
    : schedule{plan["chains"], plan["warmup"], plan["draws"], plan["thin"]},
      settings(read_settings(plan["device"], plan["precision"])),
      key(Rf_isNull(plan["seed"]) ? draw_key() : Rcpp::as<int>(plan["seed"])) {}

SEXP start_chains(std::unique_ptr<Sampler> sampler, const Plan& plan) {
  const Schedule& schedule = plan.schedule;
  const int variables = sampler->variables();
  Rcpp::RObject draws = allocate(REALSXP, Index{schedule.draws} * schedule.chains * variables);
  draws.attr("dim") = Rcpp::IntegerVector::create(schedule.draws, schedule.chains, variables);
  // The handle protects the array that the chains write into.
  const Rcpp::XPtr<Chains> handle(new Chains(std::move(sampler), schedule, REAL(draws)), true,
                                  R_NilValue, draws);
  return Rcpp::List::create(Rcpp::Named("handle") = handle, Rcpp::Named("draws") = draws,
                            Rcpp::Named("device") = device_name(plan.settings.device),
                            Rcpp::Named("precision") = precision_name(plan.settings.precision));
}

SEXP advance_chains(SEXP handle, SEXP seconds) {
  return guarded([&] {
    check_interrupt();
    const Index done = Rcpp::XPtr<Chains>(handle)->advance(Rf_asReal(seconds));
    return Rf_ScalarReal(static_cast<double>(done));
  });
}

SEXP chain_averages(SEXP handle) {
  return guarded([&] { return Rcpp::wrap(Rcpp::XPtr<Chains>(handle)->sampler().averages()); });
}

SEXP close_chains(SEXP handle) {
  return guarded([&] {
    Rcpp::XPtr<Chains>(handle).release();
    return R_NilValue;
  });
}

// `draws` is a draw by chain by variable array. Gives a row for each variable.
SEXP diagnose(SEXP draws) {
  return guarded([&] {
    const Rcpp::IntegerVector size = Rf_getAttrib(draws, R_DimSymbol);
    const Index variables = size[2], stride = Index{size[0]} * size[1];
    const double* values = REAL_RO(draws);
    const Diagnoser diagnoser(size[0], size[1]);
    const int threads = read_settings().threads;
    Rcpp::NumericMatrix result(size[2], 3);
    double* table = result.begin();
    const Index batch = threads * divide_up(Index{1} << 20, stride);  // about 0.2 s
    for (Index first = 0; first < variables; first += batch) {
      check_interrupt();
      parallel_for(std::min(batch, variables - first), threads, [&](Index offset) {
        const Index v = first + offset;
        const Diagnostics found = diagnoser(values + v * stride);
        table[v] = found.rhat;
        table[v + variables] = found.ess_bulk;
        table[v + 2 * variables] = found.ess_tail;
      });
    }
    return result;
  });
}

}  // namespace gpubayes::glue
