// These are the entry points for regressions and mixed models.
#include "glue/glue.h"
#include "models/regression/cost.h"
#include "models/regression/kernels/log_lik.h"
#include "models/regression/sampler.h"

namespace gpubayes::glue {
namespace {

// Reads a table of kind, location, scale and df. A table of one row may also have a taper.
std::vector<regression::Prior> read_priors(const Rcpp::List& table) {
  const std::vector<std::string> kinds = table["kind"];
  const std::vector<double> location = table["location"], scale = table["scale"], df = table["df"];
  std::vector<regression::Prior> priors;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    priors.push_back({regression::Prior::kind_named(kinds[i]), location[i], scale[i], df[i],
                      infinity<double>()});
  }
  if (table.containsElementNamed("taper")) priors[0].taper = table["taper"];
  return priors;
}

// `prior` has decov()'s four arguments for each term, which apply if there are no `sd_priors`.
regression::CovariancePrior read_covariance_prior(const Rcpp::List& group, int first_parameter) {
  const std::vector<int> sizes = group["blocks"];
  const Rcpp::NumericMatrix table = group["prior"];
  regression::CovariancePrior prior{};
  prior.first_parameter = first_parameter;
  for (const int size : sizes) {
    prior.width += size;
    prior.parameters += triangle(size);
    if (size < 1 || prior.width > regression::kMaxWidth) throw Error("A group term is too wide.");
    const int t = prior.term_count++;
    prior.terms[t] = {size, table(t, 0), table(t, 1), table(t, 2), table(t, 3)};
  }
  prior.decov = !group.containsElementNamed("sd_priors");
  if (prior.decov) return prior;
  const std::vector<regression::Prior> sds = read_priors(group["sd_priors"]);
  for (int i = 0; i < prior.width; ++i) prior.sds[i] = sds.at(i);
  return prior;
}

regression::Grouping read_grouping(const Rcpp::List& group, int first_parameter) {
  SEXP formula_z = group["z"], basis = group["basis"];
  SEXP z = Rf_isNull(basis) ? formula_z : SEXP(group["orthogonal_z"]);
  const int width = Rf_ncols(z);
  return {group["count"],
          width,
          INTEGER_RO(group["level"]),
          REAL_RO(z),
          REAL_RO(formula_z),
          Rf_isNull(basis) ? arma::mat() : arma::mat(REAL_RO(basis), width, width),
          read_covariance_prior(group, first_parameter),
          group["start_sd"]};
}

std::shared_ptr<const regression::CodedFactor> read_coded_factor(const Rcpp::List& model) {
  if (!model.containsElementNamed("factor")) return nullptr;
  const Rcpp::List factor = model["factor"];
  const std::vector<double> shares = factor["shares"], start = factor["start"];
  return std::make_shared<regression::CodedFactor>(regression::CodedFactor{
      static_cast<int>(shares.size()), INTEGER_RO(factor["level"]), factor["fitted"],
      factor["position"], read_priors(factor["priors"]), shares, start, factor["separated"],
      factor["nested"], factor["parents"], factor["multipliers"], REAL_RO(factor["z"])});
}

regression::Model read_model(const Rcpp::List& list) {
  SEXP x = list["x"];
  const std::vector<double> horseshoe = list["horseshoe"];
  regression::Model model{Rf_nrows(x),
                          Rf_ncols(x),
                          REAL_RO(x),
                          list["centre"],
                          list["spread"],
                          REAL_RO(list["y"]),
                          optional_values(list["weights"]),
                          optional_values(list["offset"]),
                          regression::Family::named(list["family"]),
                          list["tally_values"],
                          list["tally_weights"],
                          {},
                          read_priors(list["coefficient_priors"]),
                          read_priors(list["aux_prior"])[0],
                          {horseshoe[0], horseshoe[1], horseshoe[2], horseshoe[3]},
                          list.containsElementNamed("marginal_t"),
                          list["start"],
                          read_coded_factor(list)};
  const Rcpp::List groups = list["groups"];
  for (R_xlen_t g = 0; g < groups.size(); ++g) {
    model.groupings.push_back(read_grouping(groups[g], model.thetas()));
  }
  return model;
}

}  // namespace

// R keeps `model_list`, which regression_model() makes, until the chains are closed.
SEXP start_glm(SEXP model_list, SEXP plan_list) {
  return guarded([&] {
    const regression::Model model = read_model(model_list);
    Plan plan(plan_list);
    // A gaussian model's moves need X'X and the rows to agree to the last digit.
    if (model.family.quadratic) plan.settings.precision = Precision::kDouble;
    return start_chains(plan, regression::place_model(model, plan.schedule, plan.settings),
                        [&](const Settings& settings) {
                          return regression::make_sampler(model, plan.schedule, settings,
                                                          plan.key());
                        });
  });
}

SEXP family_traits(SEXP name) {
  return guarded([&] {
    const auto family = regression::Family::named(Rcpp::as<std::string>(name));
    return Rcpp::List::create(Rcpp::Named("quadratic") = family.quadratic,
                              Rcpp::Named("tallied") = family.aux_term_uses_response);
  });
}

// R/families.R describes the arguments, which are doubles. `trials` and `aux` may be empty.
SEXP family_log_lik(SEXP name, SEXP y, SEXP trials, SEXP eta, SEXP aux) {
  return guarded([&]() -> SEXP {
    const auto family = regression::Family::named(Rcpp::as<std::string>(name));
    const Index draws = Rf_nrows(eta), rows = Rf_ncols(eta);
    const bool has_trials = Rf_xlength(trials) > 0;
    if (Rf_xlength(y) != rows || (has_trials && Rf_xlength(trials) != rows) ||
        (family.has_aux && Rf_xlength(aux) != draws)) {
      throw Error("The responses or the draws do not match the linear predictor in size.");
    }
    Rcpp::RObject result = allocate(REALSXP, draws * rows);
    SHALLOW_DUPLICATE_ATTRIB(result, eta);
    if (draws * rows == 0) return result;
    Settings settings = read_settings();
    settings.device = Device::kCpu;
    Queue(settings).launch_on_cpu(regression::LogLikKernel{
        family.index, draws, rows, REAL_RO(y), has_trials ? REAL_RO(trials) : nullptr,
        family.has_aux ? REAL_RO(aux) : nullptr, REAL_RO(eta), REAL(result)});
    return result;
  });
}

}  // namespace gpubayes::glue
