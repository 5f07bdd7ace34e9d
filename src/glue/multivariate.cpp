// The multivariate functions. R has checked the arguments and factorised what is shared.
#include <algorithm>

#include "array/multivariate/call.h"
#include "glue/glue.h"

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

// Reads the list that R's run_multivariate() makes. The call points into it.
multivariate::Call read_call(const Traits& traits, const Rcpp::List& list) {
  const auto number = [&](const char* name) { return Rf_asReal(list[name]); };
  multivariate::Call call;
  SEXP shared = list["shared"], tables = list["tables"];
  call.shared_size = Rf_xlength(shared);
  call.length = static_cast<Index>(number("n"));
  call.by_row = traits.by_row;
  call.model = {traits.kind,
                static_cast<int>(number("k")),
                call.shared_size > 0 ? REAL_RO(shared) : nullptr,
                number("degrees"),
                number("constant"),
                number("variant") != 0,
                number("log") != 0,
                0};
  const Index size =
      Index{call.model.k} * (traits.kind == Kind::kWishartDensity ? call.model.k : 1);
  for (int t = 0; t < Rf_length(tables); ++t) {
    SEXP table = VECTOR_ELT(tables, t);
    call.tables.at(t) = {REAL_RO(table), Rf_xlength(table) / size, size};
  }
  return call;
}

}  // namespace

SEXP multivariate_call(SEXP name, SEXP list, SEXP attributes) {
  return guarded([&] {
    const Traits& traits = find_traits(name);
    multivariate::Call call = read_call(traits, list);
    Settings settings = read_settings();
    settings.precision = Precision::kDouble;
    settings.device = multivariate::choose_device(call, settings);

    const Index values = call.length * call.outputs();
    Rcpp::RObject result = allocate(traits.type, values);
    if (traits.type == REALSXP) {
      call.reals = REAL(result);
    } else {
      call.integers = INTEGER(result);
    }
    if (call.length > 0) {
      if (traits.name[0] == 'r') call.model.key = draw_key();
      multivariate::run(call, settings, check_interrupt);
    }

    // The attributes are set here, because R might copy the result to set them.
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
