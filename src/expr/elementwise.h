// The elementwise operations on resident vectors. A new one is a line in the table.
#pragma once

#include "expr/r_math.h"
#include "expr/values.h"

namespace gpubayes::vec {

// The formula is not written for packs, so the CPU runs it value by value.
constexpr int kScalar = 1;
// A NaN that the operation makes gives a warning.
constexpr int kWarns = 2;
constexpr int kLibrary = kScalar | kWarns;
// The formula gives a mask.
constexpr int kTest = 4;
// The result is logical. Unless the operation is kRaw, it is NA where an operand is missing.
constexpr int kLogical = 8;
constexpr int kComparison = kTest | kLogical;
// The formula deals with missing operands itself.
constexpr int kRaw = 16;

// A formula without kRaw must give NaN for NaN, unless it is a test or that operand is irrelevant.
// clang-format off
#define GPUBAYES_OPERATIONS(X)                                                                  \
  X(Copy,       "as.double",   1, kRaw,               a)                                        \
  X(Add,        "+",           2, 0,                  a + b)                                    \
  X(Subtract,   "-",           2, 0,                  a - b)                                    \
  X(Multiply,   "*",           2, 0,                  a * b)                                    \
  X(Divide,     "/",           2, 0,                  a / b)                                    \
  X(Power,      "^",           2, kScalar,            power(a, b))                              \
  X(Modulo,     "%%",          2, kScalar,            modulo(a, b))                             \
  X(Quotient,   "%/%",         2, 0,                  floor_quotient(a, b))                     \
  X(Negate,     "negate",      1, 0,                  -a)                                       \
  X(Square,     "square",      1, 0,                  a * a)                                    \
  X(Equal,      "==",          2, kComparison,        a == b)                                   \
  X(Unequal,    "!=",          2, kComparison,        a != b)                                   \
  X(Less,       "<",           2, kComparison,        a < b)                                    \
  X(AtMost,     "<=",          2, kComparison,        a <= b)                                   \
  X(More,       ">",           2, kComparison,        a > b)                                    \
  X(AtLeast,    ">=",          2, kComparison,        a >= b)                                   \
  X(Not,        "!",           1, kComparison,        a == 0)                                   \
  X(Truth,      "as.logical",  1, kComparison,        a != 0)                                   \
  X(And,        "&",           2, kLogical | kRaw,    select(a == 0 || b == 0, R(0), abs(a) + abs(b))) \
  X(Or,         "|",           2, kLogical | kRaw,    select(abs(a) > 0 || abs(b) > 0, R(1), a + b)) \
  X(IsNa,       "is.na",       1, kComparison | kRaw, is_nan(a))                                \
  X(IsNan,      "is.nan",      1, kComparison | kRaw, is_nan(a) && !is_na(a))                   \
  X(IsFinite,   "is.finite",   1, kComparison | kRaw, is_finite(a))                             \
  X(IsInfinite, "is.infinite", 1, kComparison | kRaw, abs(a) == infinity<R>())                  \
  X(IfElse,     "ifelse",      3, kRaw,               select(is_nan(a), not_available<R>(), select(a != 0, b, c))) \
  X(Abs,        "abs",         1, 0,                  abs(a))                                   \
  X(Sign,       "sign",        1, 0,                  sign_of(a))                               \
  X(Floor,      "floor",       1, 0,                  floor(a))                                 \
  X(Ceiling,    "ceiling",     1, 0,                  -floor(-a))                               \
  X(Trunc,      "trunc",       1, 0,                  sign_of(a) * floor(abs(a)))               \
  X(Nearest,    "nearest",     1, 0,                  nearest(a))                               \
  X(Round,      "round",       2, kScalar,            round_to(a, b))                           \
  X(Signif,     "signif",      2, kScalar,            significant(a, b))                        \
  X(Sqrt,       "sqrt",        1, kWarns,             sqrt(a))                                  \
  X(Exp,        "exp",         1, 0,                  exp(a))                                   \
  X(Expm1,      "expm1",       1, 0,                  expm1(a))                                 \
  X(Log,        "log",         1, kWarns,             log(a))                                   \
  X(Log1p,      "log1p",       1, kWarns,             log1p(a))                                 \
  X(SinPi,      "sinpi",       1, kWarns,             sin_cos_pi(a).first)                      \
  X(CosPi,      "cospi",       1, kWarns,             sin_cos_pi(a).second)                     \
  X(TanPi,      "tanpi",       1, kWarns,             tan_pi(a))                                \
  X(Log2,       "log2",        1, kLibrary,           log_two(a))                               \
  X(Log10,      "log10",       1, kLibrary,           log_ten(a))                               \
  X(Sin,        "sin",         1, kLibrary,           ::sin(a))                                 \
  X(Cos,        "cos",         1, kLibrary,           ::cos(a))                                 \
  X(Tan,        "tan",         1, kLibrary,           ::tan(a))                                 \
  X(Asin,       "asin",        1, kLibrary,           ::asin(a))                                \
  X(Acos,       "acos",        1, kLibrary,           ::acos(a))                                \
  X(Atan,       "atan",        1, kLibrary,           ::atan(a))                                \
  X(Sinh,       "sinh",        1, kLibrary,           ::sinh(a))                                \
  X(Cosh,       "cosh",        1, kLibrary,           ::cosh(a))                                \
  X(Tanh,       "tanh",        1, kLibrary,           ::tanh(a))                                \
  X(Asinh,      "asinh",       1, kLibrary,           ::asinh(a))                               \
  X(Acosh,      "acosh",       1, kLibrary,           ::acosh(a))                               \
  X(Atanh,      "atanh",       1, kLibrary,           ::atanh(a))                               \
  X(LogGamma,   "lgamma",      1, kLibrary,           ::lgamma(a))                              \
  X(Gamma,      "gamma",       1, kLibrary,           gamma_function(a))                        \
  X(Digamma,    "digamma",     1, kLibrary,           digamma(a))                               \
  X(Trigamma,   "trigamma",    1, kLibrary,           trigamma(a))
// clang-format on

namespace operations {
// NOLINTBEGIN(bugprone-macro-parentheses): a name cannot have them
#define GPUBAYES_FUNCTOR(Name, name, arity, flags, formula)                       \
  struct Name {                                                                   \
    static constexpr int kArity = arity, kFlags = flags;                          \
    template <class R>                                                            \
    GPUBAYES_FN static auto of(R a, [[maybe_unused]] R b, [[maybe_unused]] R c) { \
      return formula;                                                             \
    }                                                                             \
  };
// NOLINTEND(bugprone-macro-parentheses)
GPUBAYES_OPERATIONS(GPUBAYES_FUNCTOR)
}  // namespace operations

struct OperationTraits {
  const char* name;
  int arity, flags;
};

#define GPUBAYES_TRAITS(Name, name, arity, flags, formula) {name, arity, flags},
constexpr OperationTraits kOperations[] = {GPUBAYES_OPERATIONS(GPUBAYES_TRAITS)};

// This returns Launcher::run<Operation> for the operation at that position of the table.
template <class Launcher>
auto find_operation(int position) {
#define GPUBAYES_POINTER(Name, name, arity, flags, formula) \
  &Launcher::template run<operations::Name>,
  static constexpr typename Launcher::Pointer kTable[] = {GPUBAYES_OPERATIONS(GPUBAYES_POINTER)};
#undef GPUBAYES_POINTER
  return kTable[position];
}

// A missing operand comes through as it is, NA or NaN. Unused operands are 0.
template <class Operation, class Real>
GPUBAYES_FN Real evaluate(Real a, Real b, Real c, Flags& flags) {
  constexpr int kFlags = Operation::kFlags;
  if constexpr ((kFlags & kTest) != 0) {
    const Real value = select(Operation::of(a, b, c), Real(1), Real(0));
    if constexpr ((kFlags & kRaw) != 0) return value;
    return select(is_nan(a) || is_nan(b), not_a_number<Real>(), value);
  } else {
    const Real value = Operation::of(a, b, c);
    if ((kFlags & kRaw) != 0 || !any(is_nan(value))) return value;
    const Cases<Real> cases = when(!is_nan(value), value).when(is_nan(a), a).when(is_nan(b), b);
    if ((kFlags & kWarns) != 0 && any(cases.open)) flags |= kMadeNan;
    return cases.otherwise(not_a_number<Real>());
  }
}

}  // namespace gpubayes::vec
