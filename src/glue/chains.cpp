// These entry points run any sampler's chains and diagnose their draws.
#include "glue/archive.h"
#include "mcmc/diagnostics/diagnostics.h"

namespace gpubayes::glue {
namespace {

Rcpp::RObject allocate_array(const std::vector<int>& extents) {
  Index length = 1;
  for (const int extent : extents) length *= extent;
  Rcpp::RObject array = allocate(REALSXP, length);
  array.attr("dim") = extents;
  return array;
}

// R holds a key as its two halves.
U64 read_key(const std::vector<double>& halves) {
  return static_cast<U64>(halves.at(0)) << 32 | static_cast<U64>(halves.at(1));
}

Chains& chains_of(SEXP handle) { return *Rcpp::XPtr<Chains>(handle); }

}  // namespace

SEXP chain_key(SEXP seed) {
  return guarded([&] {
    const U64 key = Rf_isNull(seed) ? draw_key() : Rcpp::as<int>(seed);
    return Rcpp::NumericVector{static_cast<double>(key >> 32), static_cast<double>(key & ~U32{0})};
  });
}

Plan::Plan(const Rcpp::List& plan)
    : list(plan),
      schedule{plan["chains"], plan["warmup"], plan["thin"], Rcpp::as<int>(plan["sweeps"]),
               plan["draws"]},
      settings(read_settings(plan["device"], plan["precision"])),
      fit_key(read_key(plan["key"])),
      first_chain(plan["first"]) {
  if (plan.containsElementNamed("sharded")) settings.ranks = Ranks::world();
}

SEXP start_chains(const Plan& plan, const Placement& placement, const MakeSampler& make) {
  const Schedule& schedule = plan.schedule;
  Settings settings = plan.settings;
  std::unique_ptr<Sampler> sampler = build_sampler(placement, settings, make);
  if (schedule.done > 0) load_state(*sampler, plan.list["state"]);

  Rcpp::RObject draws = allocate_array({schedule.draws, schedule.chains, sampler->variables()});
  // R would copy the array to name it.
  draws.attr("dimnames") =
      Rcpp::List::create(Rcpp::Named("iteration") = R_NilValue, Rcpp::Named("chain") = R_NilValue,
                         Rcpp::Named("variable") = plan.list["variables"]);
  Rcpp::RObject statistics;
  if (sampler->statistics() > 0) {
    statistics = allocate_array({schedule.draws, schedule.chains, sampler->statistics()});
  }
  Storage storage{
      REAL(draws), statistics.isNULL() ? nullptr : REAL(statistics), plan.list["detailed"], {}};
  Rcpp::List details;
  for (Detail& detail : sampler->details()) {
    const int rows = static_cast<int>(storage.detailed.size()) * schedule.chains;
    detail.extents.insert(detail.extents.begin(), rows);
    const Rcpp::RObject array = allocate_array(detail.extents);
    details.push_back(array, detail.name);
    storage.details.push_back(REAL(array));
  }
  // The handle protects the arrays that the chains write into.
  const Rcpp::List arrays = Rcpp::List::create(draws, statistics, details);
  const Rcpp::XPtr<Chains> handle(
      new Chains(std::move(sampler), schedule, std::move(storage), settings), true, R_NilValue,
      arrays);
  return Rcpp::List::create(Rcpp::Named("handle") = handle, Rcpp::Named("draws") = draws,
                            Rcpp::Named("statistics") = statistics,
                            Rcpp::Named("details") = details,
                            Rcpp::Named("device") = device_name(settings.device),
                            Rcpp::Named("precision") = precision_name(settings.precision));
}

// This returns the sweeps made, including those of earlier runs, and the draws kept.
SEXP advance_chains(SEXP handle, SEXP seconds) {
  return guarded([&] {
    check_interrupt();
    Chains& chains = chains_of(handle);
    chains.advance(Rf_asReal(seconds));
    return Rcpp::NumericVector{static_cast<double>(chains.sweeps()),
                               static_cast<double>(chains.draws())};
  });
}

SEXP chain_state(SEXP handle) {
  return guarded([&] {
    Chains& chains = chains_of(handle);
    const Rcpp::List state = save_state(chains.sampler());
    const Rcpp::List averages = Rcpp::wrap(chains.sampler().averages());
    return Rcpp::List::create(Rcpp::Named("sweeps") = static_cast<int>(chains.sweeps()),
                              Rcpp::Named("kept") = static_cast<int>(chains.draws()),
                              Rcpp::Named("state") = state, Rcpp::Named("averages") = averages);
  });
}

SEXP close_chains(SEXP handle) {
  return guarded([&] {
    Rcpp::XPtr<Chains>(handle).release();
    return R_NilValue;
  });
}

// `draws` is a draw by chain by variable array. The result has a row for each variable.
SEXP diagnose(SEXP draws, SEXP superchains, SEXP device) {
  return guarded([&] {
    const Rcpp::IntegerVector size = Rf_getAttrib(draws, R_DimSymbol);
    const std::vector<Diagnostics> found =
        diagnose_draws(REAL_RO(draws), {size[0], size[1], Rcpp::as<int>(superchains)}, size[2],
                       read_settings(device), check_interrupt);
    Rcpp::NumericMatrix result(size[2], 3);
    for (int v = 0; v < size[2]; ++v) {
      result(v, 0) = found[v].rhat;
      result(v, 1) = found[v].ess_bulk;
      result(v, 2) = found[v].ess_tail;
    }
    return result;
  });
}

}  // namespace gpubayes::glue
