// The hierarchical logit.
#include "glue.h"
#include "mcmc/hmnl.h"

namespace gpubayes::glue {
namespace {

// Points into the list that R's choice_design() makes.
hmnl::Choices read_choices(const Rcpp::List& choices) {
  SEXP design = choices["design"];
  SEXP respondent_starts = choices["respondent_starts"];
  return {REAL_RO(design),
          Rf_nrows(design),
          Rf_ncols(design),
          Rf_length(respondent_starts) - 1,
          INTEGER_RO(choices["order"]),
          INTEGER_RO(choices["task_starts"]),
          INTEGER_RO(respondent_starts)};
}

PopulationPrior read_prior(const Rcpp::List& prior) {
  return {prior["mubar"], prior["Amu"], prior["nu"], prior["V"]};
}

}  // namespace

SEXP contrast_gram(SEXP choices) {
  return guarded([&] { return Rcpp::wrap(hmnl::contrast_gram(read_choices(choices))); });
}

SEXP start_hmnl(SEXP choices, SEXP prior, SEXP initial_sd, SEXP plan_list) {
  return guarded([&] {
    Plan plan(plan_list);
    const hmnl::Model model{read_choices(choices), read_prior(prior),
                            Rcpp::as<std::vector<double>>(initial_sd)};
    plan.settings.device = hmnl::place(model.choices, plan.schedule, plan.settings);
    return start_chains(hmnl::make_sampler(model, plan.schedule, plan.settings, plan.key), plan);
  });
}

}  // namespace gpubayes::glue
