// Running chains and diagnosing their draws, for every sampler.
#include <algorithm>

#include "glue.h"
#include "mcmc/diagnostics.h"
#include "runtime/parallel.h"

namespace gpubayes::glue {
namespace {

Rcpp::RObject allocate_array(const std::vector<int>& extents) {
  Index length = 1;
  for (const int extent : extents) length *= extent;
  Rcpp::RObject array = allocate(REALSXP, length);
  array.attr("dim") = extents;
  return array;
}

}  // namespace

Plan::Plan(const Rcpp::List& plan)
    : schedule{plan["chains"], plan["warmup"], plan["draws"], plan["thin"], plan["detailed"]},
      settings(read_settings(plan["device"], plan["precision"])),
      key(Rf_isNull(plan["seed"]) ? draw_key() : Rcpp::as<int>(plan["seed"])),
      variables(plan["variables"]) {}

SEXP start_chains(std::unique_ptr<Sampler> sampler, const Plan& plan) {
  const Schedule& schedule = plan.schedule;
  Rcpp::RObject draws = allocate_array({schedule.draws, schedule.chains, sampler->variables()});
  // R would copy the array to name it.
  draws.attr("dimnames") =
      Rcpp::List::create(Rcpp::Named("iteration") = R_NilValue, Rcpp::Named("chain") = R_NilValue,
                         Rcpp::Named("variable") = plan.variables);
  Rcpp::List details;
  std::vector<double*> arrays;
  for (Detail& detail : sampler->details()) {
    detail.extents.insert(detail.extents.begin(), schedule.detailed * schedule.chains);
    const Rcpp::RObject array = allocate_array(detail.extents);
    details.push_back(array, detail.name);
    arrays.push_back(REAL(array));
  }
  // The handle protects the arrays that the chains write into.
  const Rcpp::XPtr<Chains> handle(
      new Chains(std::move(sampler), schedule, REAL(draws), arrays, plan.settings.threads), true,
      R_NilValue, Rcpp::List::create(draws, details));
  return Rcpp::List::create(Rcpp::Named("handle") = handle, Rcpp::Named("draws") = draws,
                            Rcpp::Named("details") = details,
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
SEXP diagnose(SEXP draws, SEXP superchains) {
  return guarded([&] {
    const Rcpp::IntegerVector size = Rf_getAttrib(draws, R_DimSymbol);
    const Index variables = size[2], stride = Index{size[0]} * size[1];
    const double* values = REAL_RO(draws);
    const int threads = read_settings().threads;
    const Diagnoser diagnoser(size[0], size[1], Rcpp::as<int>(superchains), threads);
    Rcpp::NumericMatrix result(size[2], 3);
    double* table = result.begin();
    const Index batch = threads * divide_up(Index{1} << 20, stride);  // about 0.2 s
    std::vector<Diagnoser::Scratch> scratch(threads);
    for (Index first = 0; first < variables; first += batch) {
      check_interrupt();
      parallel_for(threads, threads, [&](Index task) {
        for (Index v = first + task; v < std::min(variables, first + batch); v += threads) {
          const Diagnostics found = diagnoser(values + v * stride, scratch[task]);
          table[v] = found.rhat;
          table[v + variables] = found.ess_bulk;
          table[v + 2 * variables] = found.ess_tail;
        }
      });
    }
    return result;
  });
}

}  // namespace gpubayes::glue
