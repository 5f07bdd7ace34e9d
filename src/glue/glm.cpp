// These are the entry points for regressions and mixed models.
#include "glue/glue.h"
#include "models/regression/cost.h"
#include "models/regression/kernels/log_lik.h"
#include "models/regression/sampler.h"

namespace gpubayes::glue {
namespace {

// Reads a table of kind, location, scale and df, and perhaps taper.
std::vector<regression::Prior> read_priors(const Rcpp::List& table) {
  const std::vector<std::string> kinds = table["kind"];
  const std::vector<double> location = table["location"], scale = table["scale"], df = table["df"];
  std::vector<regression::Prior> priors;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    priors.push_back({regression::Prior::kind_named(kinds[i]), location[i], scale[i], df[i],
                      infinity<double>()});
  }
  if (!table.containsElementNamed("taper")) return priors;
  const std::vector<double> taper = table["taper"];
  for (std::size_t i = 0; i < kinds.size(); ++i) priors[i].taper = taper.at(i);
  return priors;
}

// Reads the result of R's family_code().
regression::Family read_family(const Rcpp::List& code) {
  regression::Family family = regression::Family::named(code["functor"]);
  family.transform = regression::Family::transform_named(code["transform"]);
  family.predictors = code["predictors"];
  family.auxiliaries = code["auxiliaries"];
  family.dispersion_predictor = code["dispersion_predictor"];
  family.zero_predictor = code["zero_predictor"];
  family.anchor = code["anchor"];
  family.hurdle = code["hurdle"];
  family.zero = code["zero"];
  if (family.predictors > regression::kMaxPredictors) throw Error("There are too many predictors.");
  if (!Rcpp::as<bool>(code["plain"])) family.make_general();
  return family;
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
  prior.tied = group["tied"];
  if (prior.decov) return prior;
  const std::vector<regression::Prior> sds = read_priors(group["sd_priors"]);
  for (int i = 0; i < prior.width; ++i) prior.sds[i] = sds.at(i);
  return prior;
}

regression::Grouping read_grouping(const Rcpp::List& group, int first_parameter) {
  SEXP formula_z = group["z"], basis = group["basis"];
  SEXP z = Rf_isNull(basis) ? formula_z : SEXP(group["orthogonal_z"]);
  const int width = Rf_ncols(z);
  const bool is_split = group.containsElementNamed("all_levels");
  return {group["count"],
          width,
          INTEGER_RO(group["level"]),
          REAL_RO(z),
          REAL_RO(formula_z),
          Rf_isNull(basis) ? arma::mat() : arma::mat(REAL_RO(basis), width, width),
          read_covariance_prior(group, first_parameter),
          group["start_sd"],
          group["predictor"],
          is_split,
          group[is_split ? "all_levels" : "count"]};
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

void read_predictors(const Rcpp::List& predictors, regression::Model& model) {
  for (R_xlen_t k = 0; k < predictors.size(); ++k) {
    const Rcpp::List own = predictors[k];
    SEXP x = own["x"];
    const double unit = own["unit"];
    model.predictors.push_back(
        {model.columns, Rf_ncols(x), REAL_RO(x), optional_values(own["offset"]), unit});
    model.columns += Rf_ncols(x);
    for (const double centre : Rcpp::NumericVector(own["centre"])) model.centre.push_back(centre);
    for (const double size : Rcpp::NumericVector(own["spread"]))
      model.column_scale.push_back(size / unit);
  }
}

// This is false for one process, and for ranks that have reduced their gaussian rows to the same
// few.
bool has_rows_elsewhere(const Rcpp::List& model) { return model.containsElementNamed("all_rows"); }

regression::Model read_model(const Rcpp::List& list) {
  regression::Model model{};
  model.rows = static_cast<int>(Rf_xlength(list["y"]));
  model.all_rows = has_rows_elsewhere(list) ? Rcpp::as<double>(list["all_rows"]) : model.rows;
  read_predictors(list["predictors"], model);
  model.y = REAL_RO(list["y"]);
  model.extra = optional_values(list["extra"]);
  model.weights = optional_values(list["weights"]);
  model.family = read_family(list["code"]);
  model.distinct_responses = Rcpp::as<std::vector<double>>(list["tally_values"]);
  model.response_weights = Rcpp::as<std::vector<double>>(list["tally_weights"]);
  model.coefficient_priors = read_priors(list["coefficient_priors"]);
  model.aux_priors = read_priors(list["aux_priors"]);
  const std::vector<double> horseshoe = list["horseshoe"];
  model.horseshoe = {horseshoe[0], horseshoe[1], horseshoe[2], horseshoe[3], list["in_sigmas"]};
  model.marginal_t = list.containsElementNamed("marginal_t");
  model.start = Rcpp::as<std::vector<double>>(list["start"]);
  model.factor = read_coded_factor(list);
  const Rcpp::List groups = list["groups"], smooths = list["smooths"];
  for (R_xlen_t g = 0; g < groups.size(); ++g) {
    model.groupings.push_back(read_grouping(groups[g], model.thetas()));
  }
  const std::vector<int> first = smooths["first"], columns = smooths["columns"];
  const std::vector<regression::Prior> sd_priors = read_priors(smooths);
  for (std::size_t s = 0; s < first.size(); ++s) {
    model.smooths.push_back({first[s], columns[s], sd_priors[s]});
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
    return start_chains(
        plan, regression::place_model(model, plan.schedule, plan.settings), [&](Settings settings) {
          if (!has_rows_elsewhere(model_list)) settings.ranks = {};
          return regression::make_sampler(model, plan.schedule, settings, plan.key());
        });
  });
}

SEXP family_traits(SEXP name) {
  return guarded([&] {
    const auto family = regression::Family::named(Rcpp::as<std::string>(name));
    return Rcpp::List::create(Rcpp::Named("plain") = family.plain,
                              Rcpp::Named("quadratic") = family.quadratic,
                              Rcpp::Named("tallied") = family.aux_term_uses_response);
  });
}

// `etas` is a list of the predictors. The other arguments are doubles, as LogLikKernel describes.
SEXP family_log_lik(SEXP code, SEXP y, SEXP extra, SEXP etas, SEXP aux) {
  return guarded([&]() -> SEXP {
    const regression::Family family = read_family(code);
    SEXP first = VECTOR_ELT(etas, 0);
    const Index draws = Rf_nrows(first), rows = Rf_ncols(first);
    bool matches = Rf_xlength(y) == rows && Rf_xlength(extra) == rows &&
                   Rf_xlength(aux) == draws * family.auxiliaries &&
                   Rf_xlength(etas) == family.predictors;
    std::vector<const double*> predictors;
    for (int k = 0; matches && k < family.predictors; ++k) {
      matches = Rf_xlength(VECTOR_ELT(etas, k)) == draws * rows;
      predictors.push_back(REAL_RO(VECTOR_ELT(etas, k)));
    }
    if (!matches)
      throw Error("The responses or the draws do not match the linear predictor in size.");
    Rcpp::RObject result = allocate(REALSXP, draws * rows);
    SHALLOW_DUPLICATE_ATTRIB(result, first);
    if (draws * rows == 0) return result;
    Settings settings = read_settings();
    settings.device = Device::kCpu;
    Queue(settings).launch_on_cpu(regression::LogLikKernel{family, draws, rows, REAL_RO(y),
                                                           REAL_RO(extra), REAL_RO(aux),
                                                           predictors.data(), REAL(result)});
    return result;
  });
}

}  // namespace gpubayes::glue
