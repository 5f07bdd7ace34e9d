// The d, p, q and r functions: R's recycling, attributes and warnings around an executor's map.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "glue/vector.h"
#include "kernels/map/families.h"
#include "runtime/parallel.h"
#include "runtime/placement.h"

namespace gpubayes::glue {
namespace {

const char* text(SEXP strings, int i = 0) { return CHAR(STRING_ELT(strings, i)); }

Operation read_operation(SEXP letter) {
  return static_cast<Operation>(std::string("dpqr").find(text(letter)));
}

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

// `arguments` is a named list. The job's length is the longest argument's, or 0 if any is empty.
// The columns of resident arguments have only a length.
MapJob read_job(Operation operation, SEXP family, SEXP arguments) {
  MapJob job;
  job.operation = operation;
  job.family = find_family(family);
  job.arity = Rf_length(arguments);
  bool empty = false;
  for (int a = 0; a < job.arity; ++a) {
    SEXP value = VECTOR_ELT(arguments, a);
    if (!Rf_isNumeric(value)) {
      throw Error(std::string("Non-numeric argument: `") +
                  text(Rf_getAttrib(arguments, R_NamesSymbol), a) + "` is " + describe(value) +
                  ".");
    }
    Column& column = job.columns[a];
    column.length = Rf_xlength(value);
    job.length = std::max(job.length, column.length);
    empty = empty || column.length == 0;
    if (is_resident(value)) continue;
    if (Rf_isReal(value)) {
      column.reals = REAL_RO(value);
    } else {
      column.integers = Rf_isLogical(value) ? LOGICAL_RO(value) : INTEGER_RO(value);
    }
  }
  if (empty) job.length = 0;
  return job;
}

Settings settings_for(const MapJob& job) {
  Settings settings = read_settings();
  if (!job.has_flag(kSingle)) settings.precision = Precision::kDouble;
  settings.device = place_map(job, settings);
  return settings;
}

Outcome run(const MapJob& job, const Settings& settings) {
  const Index part = map_part(job, settings);
  Outcome outcome = 0;
  for (Index begin = 0; begin < job.length; begin += part) {
    if (begin > 0) check_interrupt();
    const Range range{begin, std::min(part, job.length - begin)};
    outcome |= executor_for(settings.device).map(job, range, settings);
  }
  return outcome;
}

// Allocates the result, and points the job at it.
Rcpp::RObject make_result(MapJob& job, SEXPTYPE type) {
  Rcpp::RObject result = allocate(type, job.length);
  job.result = type == REALSXP ? REAL(result) : nullptr;
  job.integer_result = type == INTSXP ? INTEGER(result) : nullptr;
  return result;
}

// stats warns of each one. R keeps only the first 50 warnings, so we stop there.
void warn_of_fractions(const MapJob& job) {
  // dhyper alone looks at the sign first.
  const bool skip_negative = std::strcmp(Families::traits[job.family].name, "hyper") == 0;
  int warnings = 0;
  for (Index i = 0; i < job.length && warnings < 50; ++i) {
    const double x = element(job.columns[0], i);
    if (!is_fraction(x) || std::isnan(job.result[i]) || (skip_negative && x < 0)) continue;
    signal("warn", "non-integer x = " + std::to_string(x));
    ++warnings;
  }
}

SEXP run_resident(const MapJob& job, SEXP arguments) {
  const vec::Site site = open_site();
  const bool drawing = job.operation == Operation::kDraw;
  const bool single = drawing && site.settings().precision == Precision::kSingle;
  // A float cannot hold every count.
  const bool counts = job.has_flag(kCounts) && (drawing || job.operation == Operation::kQuantile);
  const vec::Type type =
      counts ? vec::Type::kDouble
             : real_type(arguments, single ? vec::Type::kSingle : vec::Type::kDouble);
  const vec::Computed result = site.map(job, arguments_of(site, arguments), type, check_interrupt);
  if ((result.flags & vec::kFraction) != 0) signal("warn", "non-integer x");
  if ((result.flags & vec::kMadeNan) != 0) {
    signal("warn", drawing ? "NAs produced" : "NaNs produced");
  }
  return wrap_array(result.array);
}

}  // namespace

SEXP map(SEXP operation, SEXP family, SEXP arguments, SEXP lower_tail, SEXP logged) {
  return guarded([&]() -> SEXP {
    MapJob job = read_job(read_operation(operation), family, arguments);
    job.tail = {read_flag(lower_tail, "lower.tail"),
                read_flag(logged, job.operation == Operation::kDensity ? "log" : "log.p")};
    if (any_resident(arguments)) return run_resident(job, arguments);
    const Settings settings = settings_for(job);
    Rcpp::RObject result = make_result(job, REALSXP);
    const Outcome outcome = run(job, settings);
    if ((outcome & kFlagged) != 0 && job.operation == Operation::kDensity &&
        job.has_flag(kCounts)) {
      warn_of_fractions(job);
    }
    if ((outcome & kNanProduced) != 0) signal("warn", "NaNs produced");

    // As in stats, the first argument as long as the result lends its attributes, but only the
    // point lends them to an empty result.
    for (int a = 0; a < (job.length > 0 ? job.arity : 1); ++a) {
      if (job.columns[a].length != job.length) continue;
      SHALLOW_DUPLICATE_ATTRIB(result, VECTOR_ELT(arguments, a));
      break;
    }
    return result;
  });
}

SEXP draw(SEXP family, SEXP n, SEXP parameters, SEXP resident) {
  return guarded([&]() -> SEXP {
    MapJob job = read_job(Operation::kDraw, family, parameters);
    const bool empty_parameter = job.length == 0;
    job.length = read_count(n);
    if (read_flag(resident, "resident") || is_resident(n) || any_resident(parameters)) {
      if (job.length > 0 && !empty_parameter) job.key = draw_key();
      return run_resident(job, parameters);
    }
    const Settings settings = settings_for(job);
    const bool integers = job.has_flag(kCounts) && !job.has_flag(kDoubleDraws);
    Rcpp::RObject result = make_result(job, integers ? INTSXP : REALSXP);
    if (job.length == 0) return result;
    Outcome outcome = kNanProduced;
    if (!empty_parameter) {
      job.key = draw_key();
      outcome = run(job, settings);
    } else if (integers) {
      std::fill_n(job.integer_result, job.length, NA_INTEGER);
    } else {
      std::fill_n(job.result, job.length, NA_REAL);
    }
    // Counts too large for integers: the same key gives the same draws again, as doubles.
    if ((outcome & kOverflow) != 0) {
      result = make_result(job, REALSXP);
      run(job, settings);
      // stats converts the integers that it has drawn by then, so until then a failure stays NA.
      for (Index i = 0; i < job.length && !(job.result[i] >= 0x1p31); ++i) {
        if (std::isnan(job.result[i])) job.result[i] = NA_REAL;
      }
    }
    if ((outcome & kNanProduced) != 0) signal("warn", "NAs produced");
    return result;
  });
}

SEXP kernel_seconds(SEXP operation, SEXP family, SEXP arguments, SEXP n) {
  return guarded([&] {
    MapJob job = read_job(read_operation(operation), family, arguments);
    if (any_resident(arguments)) throw Error("Time a call on resident vectors from R.");
    if (job.length > 0) job.length = read_count(n);
    const Settings settings = settings_for(job);
    if (settings.device != Device::kGpu) throw Error("Only the GPU's kernels can be timed.");
    return Rf_ScalarReal(gpu_kernel_seconds(job, settings));
  });
}

}  // namespace gpubayes::glue
