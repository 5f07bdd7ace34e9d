// This starts the chains of gpu_sample().
#include "glue/graph.h"
#include "models/traced/sampler.h"

namespace gpubayes::glue {

// R keeps the graph until the chains are closed.
SEXP start_sample(SEXP handle, SEXP ids, SEXP option_list, SEXP plan_list) {
  return guarded([&] {
    const Rcpp::List list(option_list);
    Plan plan(plan_list);
    plan.settings.precision = Precision::kDouble;
    traced::Options options{list["acceptance"],
                            list["starts"],
                            plan.fit_key,
                            plan.first_chain,
                            list["finite"],
                            {},
                            list.containsElementNamed("lp")};
    if (list.containsElementNamed("init"))
      options.init = Rcpp::as<std::vector<double>>(list["init"]);
    const traced::Dynamics dynamics(read_traced_model(graph_of(handle), ids, plan.schedule.chains));
    return start_chains(plan, traced::choose_placement(dynamics, plan.schedule, plan.settings),
                        [&](const Settings& settings) {
                          return traced::make_sampler(dynamics, options, plan.schedule, settings,
                                                      plan.key(), disk_cache());
                        });
  });
}

}  // namespace gpubayes::glue
