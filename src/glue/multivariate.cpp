// The multivariate functions. R has checked the arguments and factorised what is shared.
#include <algorithm>

#include "glue/glue.h"
#include "runtime/placement.h"

namespace gpubayes::glue {
namespace {

using multivariate::Kind;

struct Traits {
  const char* name;
  Kind kind;
  bool by_row;
  SEXPTYPE type;
};

// A name begins with d for a density, and r for draws.
const Traits& find_traits(SEXP text) {
  const std::string name = Rcpp::as<std::string>(text);
  static const Traits all[] = {{"dmvt", Kind::kStudentDensity, true, REALSXP},
                               {"rmvt", Kind::kStudentDraw, true, REALSXP},
                               {"dWishart", Kind::kWishartDensity, false, REALSXP},
                               {"rWishart", Kind::kWishartDraw, false, REALSXP},
                               {"ddirichlet", Kind::kDirichletDensity, true, REALSXP},
                               {"rdirichlet", Kind::kDirichletDraw, true, REALSXP},
                               {"dmultinom", Kind::kMultinomialDensity, false, REALSXP},
                               {"rmultinom", Kind::kMultinomialDraw, false, INTSXP},
                               {"rcategorical", Kind::kCategoricalDraw, true, INTSXP},
                               {"rcumulative", Kind::kSharedCategoricalDraw, true, INTSXP}};
  for (const Traits& traits : all) {
    if (name == traits.name) return traits;
  }
  throw Error("There is no multivariate function \"" + name + "\".");
}

// From the list that R's run_multivariate() makes. The job points into it.
multivariate::Job read_job(const Traits& traits, const Rcpp::List& call) {
  const auto number = [&](const char* name) { return Rf_asReal(call[name]); };
  multivariate::Job job;
  SEXP shared = call["shared"], tables = call["tables"];
  job.shared_size = Rf_xlength(shared);
  job.length = static_cast<Index>(number("n"));
  job.by_row = traits.by_row;
  job.model = {traits.kind,
               static_cast<int>(number("k")),
               job.shared_size > 0 ? REAL_RO(shared) : nullptr,
               number("degrees"),
               number("constant"),
               number("variant") != 0,
               number("log") != 0,
               0};
  const Index size = Index{job.model.k} * (traits.kind == Kind::kWishartDensity ? job.model.k : 1);
  for (int t = 0; t < Rf_length(tables); ++t) {
    SEXP table = VECTOR_ELT(tables, t);
    job.tables.at(t) = {REAL_RO(table), Rf_xlength(table) / size, size};
  }
  return job;
}

}  // namespace

SEXP multivariate_call(SEXP name, SEXP call, SEXP attributes) {
  return guarded([&] {
    const Traits& traits = find_traits(name);
    multivariate::Job job = read_job(traits, call);
    Settings settings = read_settings();
    settings.precision = Precision::kDouble;
    const bool on_gpu = place_multivariate(job, settings) == Device::kGpu;

    const Index values = job.length * job.outputs();
    Rcpp::RObject result = allocate(traits.type, values);
    if (traits.type == REALSXP) {
      job.reals = REAL(result);
    } else {
      job.integers = INTEGER(result);
    }
    if (job.length > 0) {
      if (traits.name[0] == 'r') job.model.key = draw_key();
      (on_gpu ? multivariate::run_on_gpu : multivariate::run_on_cpu)(job, settings,
                                                                     check_interrupt);
    }

    // Here, because R might copy the result to set them.
    Rcpp::unwindProtect([&] {
      for (SEXP rest = attributes; rest != R_NilValue; rest = CDR(rest)) {
        Rf_setAttrib(result, TAG(rest), CAR(rest));
      }
      return R_NilValue;
    });
    return result;
  });
}

}  // namespace gpubayes::glue
