// The operations on resident vectors: R's recycling, types and warnings around an Evaluator's.
#include "glue/vector.h"

#include <algorithm>
#include <cmath>

#include "expr/elementwise.h"

namespace gpubayes::glue {
namespace {

using vec::Fold;
using vec::Type;

std::string first_string(SEXP string) { return CHAR(STRING_ELT(string, 0)); }
Index whole(SEXP number) { return static_cast<Index>(Rf_asReal(number)); }

// This calls body(context, array) on the stored values of `x`, and makes its array a gpu_vector.
template <class Body>
SEXP transform(const vec::Evaluator& evaluator, SEXP x, Body body) {
  const vec::Array array = evaluator.store(vector_of(evaluator, x));
  return wrap_vector(stored_vector(body(evaluator.context(), array)));
}

// The result is logical only if both are.
Type common_type(SEXP a, SEXP b) {
  return type_of(a) == Type::kLogical && type_of(b) == Type::kLogical
             ? Type::kLogical
             : real_type(Rcpp::List::create(a, b), Type::kDouble);
}

double position_at(SEXP positions, Index i) {
  return TYPEOF(positions) == REALSXP ? REAL_ELT(positions, i) : INTEGER_ELT(positions, i);
}

// R does not expand a sequence such as 2:n, and looking at its elements would take longer than the
// work on them. It has no memory, and knows that it is sorted.
bool is_compact_ascending(SEXP positions) {
  const int order =
      TYPEOF(positions) == REALSXP ? REAL_IS_SORTED(positions) : INTEGER_IS_SORTED(positions);
  return order == SORTED_INCR && DATAPTR_OR_NULL(positions) == nullptr;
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

std::vector<vec::Argument> arguments_of(const vec::Evaluator& evaluator, SEXP list) {
  std::vector<vec::Argument> arguments(Rf_length(list));
  for (std::size_t a = 0; a < arguments.size(); ++a) {
    SEXP x = VECTOR_ELT(list, static_cast<R_xlen_t>(a));
    if (Rf_xlength(x) == 1 && !is_resident(x)) {
      check_operand(x);
      arguments[a].scalar = Rf_asReal(x);
    } else {
      arguments[a].vector = vector_of(evaluator, x);
    }
  }
  return arguments;
}

SEXP vector_make(SEXP x, SEXP precision) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator(precision);
    Type type = type_of(x);
    if (type != Type::kLogical && !(is_resident(x) && Rf_isNull(precision) == TRUE)) {
      type = evaluator.context().settings().precision == Precision::kSingle ? Type::kSingle
                                                                            : Type::kDouble;
    }
    return wrap_vector(vector_of(evaluator, x, type));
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
      length = Rf_xlength(VECTOR_ELT(operands, 0));
      type = common_type(VECTOR_ELT(operands, 1), VECTOR_ELT(operands, 2));
    }
    const vec::Evaluator evaluator = open_evaluator();
    const vec::Vector result =
        evaluator.apply(operation, arguments_of(evaluator, operands), type, length);
    // R's operators warn of this, and its functions do not.
    if (uneven && std::isalpha(called[0]) == 0) {
      signal("warn", "longer object length is not a multiple of shorter object length");
    }
    return wrap_vector(result);
  });
}

SEXP vector_reduce(SEXP x, SEXP name, SEXP shift, SEXP scale) {
  return guarded([&] {
    static const std::map<std::string, Fold> folds = {{"sum", Fold::kSum},
                                                      {"squares", Fold::kSquares},
                                                      {"exp", Fold::kExp},
                                                      {"product", Fold::kProduct},
                                                      {"range", Fold::kRange}};
    const vec::Evaluator evaluator = open_evaluator();
    const vec::Accumulator<double> accumulator =
        evaluator.reduce(vector_of(evaluator, x),
                         {folds.at(first_string(name)), Rf_asReal(shift), Rf_asReal(scale)});
    return Rcpp::NumericVector{accumulator.state.first, accumulator.state.second,
                               accumulator.missing, accumulator.na};
  });
}

SEXP vector_scan(SEXP x, SEXP name) {
  return guarded([&] {
    const std::string called = first_string(name);
    const Fold fold = called == "cumsum"    ? Fold::kSum
                      : called == "cumprod" ? Fold::kProduct
                                            : Fold::kRange;
    return transform(open_evaluator(), x,
                     [&](const vec::Context& context, const vec::Array& array) {
                       return context.scan(array, fold, called == "cummax");
                     });
  });
}

SEXP vector_sort(SEXP x) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator();
    const Type type = type_of(x);
    const vec::Array reals =
        evaluator.store(vector_of(evaluator, x, type == Type::kLogical ? Type::kSingle : type));
    return wrap_vector(evaluator.cast(stored_vector(evaluator.context().sort(reals)), type));
  });
}

SEXP vector_take(SEXP x, SEXP positions) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator();
    return transform(evaluator, x, [&](const vec::Context& context, const vec::Array& array) {
      return context.take(array, evaluator.store(vector_of(evaluator, positions)));
    });
  });
}

SEXP vector_drop(SEXP x, SEXP positions) {
  return guarded([&] {
    return transform(open_evaluator(), x,
                     [&](const vec::Context& context, const vec::Array& array) {
                       return context.drop(array, Rcpp::as<std::vector<double>>(positions));
                     });
  });
}

SEXP vector_stride(SEXP x, SEXP start, SEXP step, SEXP length) {
  return guarded([&] {
    if (!(Rf_asReal(length) >= 0 && Rf_asReal(length) <= R_XLEN_T_MAX)) {
      throw Error("A length must be from 0 to 2^52, not " + describe(length) + ".");
    }
    const vec::Evaluator evaluator = open_evaluator();
    const Range range{whole(start), whole(length)};
    if (whole(step) == 1 && range.end() <= Rf_xlength(x)) {
      return wrap_vector(evaluator.slice(vector_of(evaluator, x), range));
    }
    return transform(evaluator, x, [&](const vec::Context& context, const vec::Array& array) {
      return context.stride(array, range.begin, whole(step), range.count);
    });
  });
}

// If the plain positions are consecutive and within the length, this returns how many elements come
// before the first. Otherwise it returns NULL.
SEXP index_range(SEXP positions, SEXP length) {
  return guarded([&]() -> SEXP {
    const bool numbers = TYPEOF(positions) == REALSXP || TYPEOF(positions) == INTSXP;
    const Index count = Rf_xlength(positions);
    if (!numbers || Rf_isObject(positions) == TRUE || count == 0) return R_NilValue;
    const double first = position_at(positions, 0), last = position_at(positions, count - 1);
    if (!(first >= 1 && first == std::floor(first) && last <= Rf_asReal(length)) ||
        last - first != static_cast<double>(count - 1)) {
      return R_NilValue;
    }
    if (!is_compact_ascending(positions)) {
      const auto ascends = [&](const auto* values) {
        const auto has_gap = [](double a, double b) { return b != a + 1; };
        return std::adjacent_find(values, values + count, has_gap) == values + count;
      };
      const bool reals = TYPEOF(positions) == REALSXP;
      if (!(reals ? ascends(REAL_RO(positions)) : ascends(INTEGER_RO(positions))))
        return R_NilValue;
    }
    return Rf_ScalarReal(first - 1);
  });
}

// The operands are the vector and the value. The range is from index_range().
SEXP vector_replace(SEXP operands, SEXP start, SEXP length) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator();
    const std::vector<vec::Argument> arguments = arguments_of(evaluator, operands);
    const Type type = common_type(VECTOR_ELT(operands, 0), VECTOR_ELT(operands, 1));
    return wrap_vector(
        evaluator.replace(arguments[0].vector, {whole(start), whole(length)}, arguments[1], type));
  });
}

SEXP vector_select(SEXP x, SEXP mask) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator();
    return transform(evaluator, x, [&](const vec::Context& context, const vec::Array& array) {
      return context.select(array, evaluator.store(vector_of(evaluator, mask, Type::kLogical)));
    });
  });
}

SEXP vector_count(SEXP x, SEXP breaks, SEXP right) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator();
    const vec::Array values = evaluator.store(vector_of(evaluator, x));
    const vec::Array limits = evaluator.store(vector_of(evaluator, breaks, Type::kDouble));
    return Rcpp::wrap(evaluator.context().count(values, limits, Rf_asLogical(right) == FALSE));
  });
}

SEXP vector_memory(SEXP release) {
  return guarded([&] {
    const vec::Evaluator evaluator = open_evaluator();
    const vec::Context& context = evaluator.context();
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
        Rcpp::Named("peak") = usage.peak, Rcpp::Named("capacity") = context.room());
  });
}

}  // namespace gpubayes::glue
