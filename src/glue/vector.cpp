// The operations on resident vectors: R's recycling, types and warnings around a Context's.
#include "glue/vector.h"

#include <algorithm>

#include "expr/elementwise.h"

namespace gpubayes::glue {
namespace {

using vec::Fold;
using vec::Type;

std::string first_string(SEXP string) { return CHAR(STRING_ELT(string, 0)); }
Index whole(SEXP number) { return static_cast<Index>(Rf_asReal(number)); }

// Calls body(context, array), and makes its array a gpu_vector.
template <class Body>
SEXP transform(SEXP x, Body body) {
  return guarded([&] {
    const vec::Context context = open_context();
    return wrap_array(body(context, array_of(context, x)));
  });
}

Index recycled_length(SEXP operands, bool& uneven) {
  Index longest = 0, shortest = R_XLEN_T_MAX;
  for (int a = 0; a < Rf_length(operands); ++a) {
    longest = std::max<Index>(longest, Rf_xlength(VECTOR_ELT(operands, a)));
    shortest = std::min<Index>(shortest, Rf_xlength(VECTOR_ELT(operands, a)));
  }
  uneven = shortest > 0 && longest % shortest != 0;
  return shortest == 0 ? 0 : longest;
}

}  // namespace

void check_operand(SEXP x) {
  const bool numbers = TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP;
  if (!numbers || (Rf_isObject(x) == TRUE && !is_resident(x)) || Rf_isArray(x) == TRUE) {
    const std::string what = Rf_isArray(x) == TRUE ? "a matrix or array"
                             : is_resident(x)
                                 ? std::string("a ") + Rf_type2char(TYPEOF(x)) + " vector"
                                 : describe(x);
    throw Error("A gpu_vector works with plain numeric and logical vectors, not with " + what +
                ".\nCall as.numeric() on one or the other first.");
  }
}

Type real_type(SEXP arguments, Type otherwise) {
  Type type = otherwise;
  for (int a = 0; a < Rf_length(arguments); ++a) {
    SEXP x = VECTOR_ELT(arguments, a);
    if (!is_resident(x) || type_of(x) == Type::kLogical) continue;
    type = type_of(x);
    if (type == Type::kDouble) break;
  }
  return type;
}

std::vector<vec::Argument> arguments_of(const vec::Context& context, SEXP list) {
  std::vector<vec::Argument> arguments(Rf_length(list));
  for (std::size_t a = 0; a < arguments.size(); ++a) {
    SEXP x = VECTOR_ELT(list, static_cast<R_xlen_t>(a));
    if (Rf_xlength(x) == 1 && !is_resident(x)) {
      check_operand(x);
      arguments[a].scalar = Rf_asReal(x);
    } else {
      arguments[a].array = array_of(context, x);
    }
  }
  return arguments;
}

SEXP vector_make(SEXP x, SEXP precision) {
  return guarded([&] {
    const vec::Context context = open_context(precision);
    Type type = type_of(x);
    if (type != Type::kLogical && !(is_resident(x) && Rf_isNull(precision) == TRUE)) {
      type = context.settings().precision == Precision::kSingle ? Type::kSingle : Type::kDouble;
    }
    return wrap_array(array_of(context, x, type));
  });
}

SEXP vector_apply(SEXP name, SEXP operands) {
  return guarded([&] {
    const std::string called = first_string(name);
    const int operation = vec::operation_named(called);
    const vec::OperationTraits traits = vec::kOperations[operation];
    if (Rf_length(operands) != traits.arity) {
      throw Error("`" + called + "` takes " + std::to_string(traits.arity) + " operands.");
    }
    bool uneven = false;
    Index length = recycled_length(operands, uneven);
    Type type =
        (traits.flags & vec::kLogical) != 0 ? Type::kLogical : real_type(operands, Type::kDouble);
    if (called == "ifelse") {
      SEXP yes = VECTOR_ELT(operands, 1), no = VECTOR_ELT(operands, 2);
      length = Rf_xlength(VECTOR_ELT(operands, 0));
      type = type_of(yes) == Type::kLogical && type_of(no) == Type::kLogical
                 ? Type::kLogical
                 : real_type(Rcpp::List::create(yes, no), Type::kDouble);
    }
    const vec::Context context = open_context();
    const vec::Computed result =
        context.apply(operation, arguments_of(context, operands), type, length);
    // R's operators warn of this, and its functions do not.
    if (uneven && std::isalpha(called[0]) == 0) {
      signal("warn", "longer object length is not a multiple of shorter object length");
    }
    if ((result.flags & vec::kMadeNan) != 0) signal("warn", "NaNs produced");
    return wrap_array(result.array);
  });
}

SEXP vector_reduce(SEXP x, SEXP name, SEXP shift, SEXP scale) {
  return guarded([&] {
    static const std::map<std::string, Fold> folds = {{"sum", Fold::kSum},
                                                      {"squares", Fold::kSquares},
                                                      {"exp", Fold::kExp},
                                                      {"product", Fold::kProduct},
                                                      {"range", Fold::kRange}};
    const vec::Context context = open_context();
    const vec::Accumulator<double> accumulator = context.reduce(
        array_of(context, x), folds.at(first_string(name)), Rf_asReal(shift), Rf_asReal(scale));
    return Rcpp::NumericVector{accumulator.state.first, accumulator.state.second,
                               accumulator.missing, accumulator.na};
  });
}

SEXP vector_scan(SEXP x, SEXP name) {
  return transform(x, [&](const vec::Context& context, const vec::Array& array) {
    const std::string called = first_string(name);
    const Fold fold = called == "cumsum"    ? Fold::kSum
                      : called == "cumprod" ? Fold::kProduct
                                            : Fold::kRange;
    return context.scan(array, fold, called == "cummax");
  });
}

SEXP vector_sort(SEXP x) {
  return transform(x, [](const vec::Context& context, const vec::Array& array) {
    const Type type = array.span.type;
    return context.cast(
        context.sort(context.cast(array, type == Type::kLogical ? Type::kSingle : type)), type);
  });
}

SEXP vector_take(SEXP x, SEXP positions) {
  return transform(x, [&](const vec::Context& context, const vec::Array& array) {
    return context.take(array, array_of(context, positions));
  });
}

SEXP vector_drop(SEXP x, SEXP positions) {
  return transform(x, [&](const vec::Context& context, const vec::Array& array) {
    return context.drop(array, Rcpp::as<std::vector<double>>(positions));
  });
}

SEXP vector_stride(SEXP x, SEXP start, SEXP step, SEXP length) {
  return transform(x, [&](const vec::Context& context, const vec::Array& array) {
    if (!(Rf_asReal(length) >= 0 && Rf_asReal(length) <= R_XLEN_T_MAX)) {
      throw Error("A length must be from 0 to 2^52, not " + describe(length) + ".");
    }
    return context.stride(array, whole(start), whole(step), whole(length));
  });
}

SEXP vector_select(SEXP x, SEXP mask) {
  return transform(x, [&](const vec::Context& context, const vec::Array& array) {
    return context.select(array, array_of(context, mask, Type::kLogical));
  });
}

SEXP vector_count(SEXP x, SEXP breaks, SEXP right) {
  return guarded([&] {
    const vec::Context context = open_context();
    return Rcpp::wrap(context.count(array_of(context, x), array_of(context, breaks, Type::kDouble),
                                    Rf_asLogical(right) == FALSE));
  });
}

SEXP vector_memory(SEXP release) {
  return guarded([&] {
    const vec::Context context = open_context();
    Pool& pool = context.pool();
    if (Rf_asLogical(release) == TRUE) {
      Pool::trim_all(Device::kCpu);
      Pool::trim_all(Device::kGpu);
      pool.reset_peak();
    }
    const Pool::Usage usage = pool.usage();
    return Rcpp::List::create(
        Rcpp::Named("device") = device_name(pool.device()), Rcpp::Named("used") = usage.used,
        Rcpp::Named("pooled") = usage.idle, Rcpp::Named("vectors") = usage.buffers,
        Rcpp::Named("peak") = usage.peak,
        Rcpp::Named("capacity") = std::min(pool.capacity(), context.settings().memory_limit));
  });
}

}  // namespace gpubayes::glue
