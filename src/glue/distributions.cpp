// The d, p, q and r functions: R's recycling, attributes and warnings around a kernel.
#include "glue/distributions.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "array/distributions/families.h"
#include "glue/vector.h"

namespace gpubayes::glue {
namespace {

const char* text(SEXP strings, int i = 0) { return CHAR(STRING_ELT(strings, i)); }

int find_family(SEXP name) {
  for (std::size_t i = 0; i < Families::traits.size(); ++i) {
    if (std::strcmp(Families::traits[i].name, text(name)) == 0) return static_cast<int>(i);
  }
  throw Error(std::string("There is no distribution \"") + text(name) + "\".");
}

bool read_flag(SEXP value, const char* name) {
  if (Rf_isNumeric(value) && Rf_xlength(value) == 1 && !std::isnan(Rf_asReal(value))) {
    return Rf_asReal(value) != 0;
  }
  throw Error(std::string("`") + name + "` must be TRUE or FALSE, not " + describe(value) + ".");
}

// Allocates the result, and points the call at it.
Rcpp::RObject make_result(MapCall& call, SEXPTYPE type) {
  Rcpp::RObject result = allocate(type, call.length);
  call.result = type == REALSXP ? REAL(result) : nullptr;
  call.integer_result = type == INTSXP ? INTEGER(result) : nullptr;
  return result;
}

// stats warns of each one. R keeps only the first 50 warnings, so we stop there.
void warn_of_fractions(const MapCall& call) {
  // dhyper alone looks at the sign first.
  const bool skip_negative = std::strcmp(Families::traits[call.family].name, "hyper") == 0;
  int warnings = 0;
  for (Index i = 0; i < call.length && warnings < 50; ++i) {
    const double x = element(call.columns[0], i);
    if (!is_fraction(x) || std::isnan(call.result[i]) || (skip_negative && x < 0)) continue;
    signal("warn", "non-integer x = " + std::to_string(x));
    ++warnings;
  }
}

SEXP run_resident(const MapCall& call, SEXP arguments) {
  const vec::Evaluator evaluator = open_evaluator();
  const bool drawing = call.operation == Operation::kDraw;
  const bool single = drawing && evaluator.context().settings().precision == Precision::kSingle;
  // A float cannot hold every count.
  const bool counts = call.has_flag(kCounts) && (drawing || call.operation == Operation::kQuantile);
  const vec::Type type =
      counts ? vec::Type::kDouble
             : real_type(arguments, single ? vec::Type::kSingle : vec::Type::kDouble);
  return wrap_vector(evaluator.map(call, arguments_of(evaluator, arguments), type));
}

}  // namespace

Operation read_operation(SEXP letter) {
  return static_cast<Operation>(std::string("dpqr").find(text(letter)));
}

Index read_count(SEXP n) {
  if (Rf_isVector(n) && Rf_xlength(n) != 1) return Rf_xlength(n);
  const double count = Rf_isNumeric(n) ? Rf_asReal(n) : -1;
  if (count >= 0 && count <= R_XLEN_T_MAX) return static_cast<Index>(count);
  throw Error("`n` must be a number of draws from 0 to 2^52, not " + describe(n) + ".");
}

bool any_resident(SEXP arguments) {
  for (int a = 0; a < Rf_length(arguments); ++a) {
    if (is_resident(VECTOR_ELT(arguments, a))) return true;
  }
  return false;
}

MapCall read_call(Operation operation, SEXP family, SEXP arguments) {
  MapCall call;
  call.operation = operation;
  call.family = find_family(family);
  call.arity = Rf_length(arguments);
  bool empty = false;
  for (int a = 0; a < call.arity; ++a) {
    SEXP value = VECTOR_ELT(arguments, a);
    if (!Rf_isNumeric(value)) {
      throw Error(std::string("Non-numeric argument: `") +
                  text(Rf_getAttrib(arguments, R_NamesSymbol), a) + "` is " + describe(value) +
                  ".");
    }
    Column& column = call.columns[a];
    column.length = Rf_xlength(value);
    call.length = std::max(call.length, column.length);
    empty = empty || column.length == 0;
    if (is_resident(value)) continue;
    if (Rf_isReal(value)) {
      column.reals = REAL_RO(value);
    } else {
      column.integers = Rf_isLogical(value) ? LOGICAL_RO(value) : INTEGER_RO(value);
    }
  }
  if (empty) call.length = 0;
  return call;
}

Settings settings_for(const MapCall& call) {
  Settings settings = read_settings();
  if (!call.has_flag(kSingle)) settings.precision = Precision::kDouble;
  settings.device = choose_device(call, settings);
  return settings;
}

SEXP map(SEXP operation, SEXP family, SEXP arguments, SEXP lower_tail, SEXP logged) {
  return guarded([&]() -> SEXP {
    MapCall call = read_call(read_operation(operation), family, arguments);
    call.tail = {read_flag(lower_tail, "lower.tail"),
                 read_flag(logged, call.operation == Operation::kDensity ? "log" : "log.p")};
    if (any_resident(arguments)) return run_resident(call, arguments);
    const Settings settings = settings_for(call);
    Rcpp::RObject result = make_result(call, REALSXP);
    const Outcome outcome = run_map(call, settings, check_interrupt);
    if ((outcome & kFlagged) != 0 && call.operation == Operation::kDensity &&
        call.has_flag(kCounts)) {
      warn_of_fractions(call);
    }
    if ((outcome & kNanProduced) != 0) signal("warn", "NaNs produced");

    // As in stats, the first argument as long as the result lends its attributes, but only the
    // point lends them to an empty result.
    for (int a = 0; a < (call.length > 0 ? call.arity : 1); ++a) {
      if (call.columns[a].length != call.length) continue;
      SHALLOW_DUPLICATE_ATTRIB(result, VECTOR_ELT(arguments, a));
      break;
    }
    return result;
  });
}

SEXP draw(SEXP family, SEXP n, SEXP parameters, SEXP resident) {
  return guarded([&]() -> SEXP {
    MapCall call = read_call(Operation::kDraw, family, parameters);
    const bool empty_parameter = call.length == 0;
    call.length = read_count(n);
    if (read_flag(resident, "resident") || is_resident(n) || any_resident(parameters)) {
      if (call.length > 0 && !empty_parameter) call.key = draw_key();
      return run_resident(call, parameters);
    }
    const Settings settings = settings_for(call);
    const bool integers = call.has_flag(kCounts) && !call.has_flag(kDoubleDraws);
    Rcpp::RObject result = make_result(call, integers ? INTSXP : REALSXP);
    if (call.length == 0) return result;
    Outcome outcome = kNanProduced;
    if (!empty_parameter) {
      call.key = draw_key();
      outcome = run_map(call, settings, check_interrupt);
    } else if (integers) {
      std::fill_n(call.integer_result, call.length, NA_INTEGER);
    } else {
      std::fill_n(call.result, call.length, NA_REAL);
    }
    // If counts are too large for integers, the same key gives the same draws again, as doubles.
    if ((outcome & kOverflow) != 0) {
      result = make_result(call, REALSXP);
      run_map(call, settings, check_interrupt);
      // stats converts the integers that it has drawn by then, so until then a failure stays NA.
      for (Index i = 0; i < call.length && !(call.result[i] >= 0x1p31); ++i) {
        if (std::isnan(call.result[i])) call.result[i] = NA_REAL;
      }
    }
    if ((outcome & kNanProduced) != 0) signal("warn", "NAs produced");
    return result;
  });
}

}  // namespace gpubayes::glue
