// The partial derivatives of each elementwise operation, built as more nodes.
#include "base/error.h"
#include "expr/graph.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

// y is the result, and a and b are the first two operands.
using Partial = Value (*)(Value y, Value a, Value b);
#define PARTIAL(formula)                                                             \
  []([[maybe_unused]] Value y, [[maybe_unused]] Value a, [[maybe_unused]] Value b) { \
    return formula;                                                                  \
  }

constexpr double kInverseLog10 = 0.43429448190325183;

Value log_normal_pdf(Value z) { return -0.5 * call("square", z) - kLogSqrt2Pi; }

Value operand_of(Value y, int operand) { return y.graph->at(y.node().inputs[operand]); }

// This applies the operation `name` to the operands of y, after adding `shift` to one of them.
Value with_operands_of(Value y, const std::string& name, int operand = 0, Value shift = {}) {
  std::vector<Value> operands;
  for (const int input : y.node().inputs) operands.push_back(y.graph->at(input));
  if (shift.graph != nullptr) operands[operand] = operands[operand] + shift;
  return y.graph->apply(name, operands);
}

// A log tail probability has no closed derivative in a shape, so this takes five-point differences.
// It bends over a distance of about the shape, or of its root if that is less. A step of 1/500 of
// that gives truncation errors near 1e-11, and rounding errors near 1e-12 of the log probability.
Value shape_derivative(Value y, int operand) {
  const std::string name = kOperations[y.node().operation].name;
  const Value point = operand_of(y, 0), shape = operand_of(y, operand);
  const Value step = 0.002 * shape / call("sqrt", 1 + shape);
  const auto difference = [&](Value shift) {
    const Value above = with_operands_of(y, name, operand, shift);
    return above - with_operands_of(y, name, operand, -shift);
  };
  const Value inner = 8 * difference(step), outer = difference(2 * step);
  return call("scale", call("is.finite", point), (inner - outer) / (12 * step));
}

// An operation has a partial derivative for each operand. One that is null or left out is 0.
const std::map<std::string, std::vector<Partial>>& partials() {
  const Partial one = PARTIAL(y.graph->constant(1)), minus_one = PARTIAL(y.graph->constant(-1));
  static const std::map<std::string, std::vector<Partial>> table = {
      {"as.double", {one}},
      {"+", {one, one}},
      {"-", {one, minus_one}},
      {"negate", {minus_one}},
      {"*", {PARTIAL(b), PARTIAL(a)}},
      {"scale", {PARTIAL(b), PARTIAL(a)}},
      {"/", {PARTIAL(1 / b), PARTIAL(-y / b)}},
      {"square", {PARTIAL(2 * a)}},
      {"^",
       {PARTIAL(call("scale", b, call("^", a, b + -1))),
        PARTIAL(call("scale", y, call("log", a)))}},
      {"%%", {one, PARTIAL(-call("%/%", a, b))}},
      {"ifelse", {nullptr, PARTIAL(call("as.logical", a)), PARTIAL(call("!", a))}},
      {"pmax", {PARTIAL(call(">=", a, b)), PARTIAL(a < b)}},
      {"abs", {PARTIAL(call("sign", a))}},
      {"sqrt", {PARTIAL(0.5 / y)}},
      {"exp", {PARTIAL(y)}},
      {"expm1", {PARTIAL(call("exp", a))}},
      {"log", {PARTIAL(1 / a)}},
      {"log1p", {PARTIAL(1 / (1 + a))}},
      {"log2", {PARTIAL(1 / kLog2 / a)}},
      {"log10", {PARTIAL(kInverseLog10 / a)}},
      {"sin", {PARTIAL(call("cos", a))}},
      {"cos", {PARTIAL(-call("sin", a))}},
      {"tan", {PARTIAL(1 + y * y)}},
      {"sinpi", {PARTIAL(kPi * call("cospi", a))}},
      {"cospi", {PARTIAL(-kPi * call("sinpi", a))}},
      {"tanpi", {PARTIAL(kPi * (1 + y * y))}},
      {"asin", {PARTIAL(1 / call("sqrt", 1 - a * a))}},
      {"acos", {PARTIAL(-1 / call("sqrt", 1 - a * a))}},
      {"atan", {PARTIAL(1 / (1 + a * a))}},
      {"sinh", {PARTIAL(call("cosh", a))}},
      {"cosh", {PARTIAL(call("sinh", a))}},
      {"tanh", {PARTIAL(1 - y * y)}},
      {"asinh", {PARTIAL(1 / call("sqrt", a * a + 1))}},
      {"acosh", {PARTIAL(1 / call("sqrt", a * a - 1))}},
      {"atanh", {PARTIAL(1 / (1 - a * a))}},
      {"lgamma", {PARTIAL(call("digamma", a))}},
      {"gamma", {PARTIAL(y * call("digamma", a))}},
      {"digamma", {PARTIAL(call("trigamma", a))}},
      {"positive_lgamma", {PARTIAL(call("positive_digamma", a))}},
      {"positive_digamma", {PARTIAL(call("trigamma", a))}},
      {"softplus", {PARTIAL(call("logistic", a, b))}},
      {"logistic", {PARTIAL(b / call("square", 1 + b))}},
      {"pnorm", {PARTIAL(call("exp", log_normal_pdf(a)))}},
      {"log_pnorm", {PARTIAL(call("exp", log_normal_pdf(a) - y))}},
      {"qnorm", {PARTIAL(call("exp", -log_normal_pdf(y)))}},
      {"log_pgamma",
       {PARTIAL(with_operands_of(y, "log_pgamma_slope")), PARTIAL(shape_derivative(y, 1))}},
      {"log_pbeta",
       {PARTIAL(with_operands_of(y, "log_pbeta_slope")), PARTIAL(shape_derivative(y, 1)),
        PARTIAL(shape_derivative(y, 2))}},
      {"log_pgamma_slope",
       {PARTIAL(y * (operand_of(y, 1) - call("exp", a) - y)), PARTIAL(shape_derivative(y, 1))}},
      {"log_pbeta_slope",
       {PARTIAL(y * (operand_of(y, 1) / (1 + call("exp", a)) -
                     operand_of(y, 2) / (1 + call("exp", -a)) - y)),
        PARTIAL(shape_derivative(y, 1)), PARTIAL(shape_derivative(y, 2))}},
      {"%/%", {}},
      {"sign", {}},
      {"floor", {}},
      {"ceiling", {}},
      {"trunc", {}},
      {"round", {}},
      {"signif", {}}};
  return table;
}

#undef PARTIAL

}  // namespace

Value derivative(Value result, int operand) {
  const std::vector<int> inputs = result.node().inputs;
  const vec::OperationTraits operation = kOperations[result.node().operation];
  if ((operation.flags & vec::kLogical) != 0) return {};
  const auto found = partials().find(operation.name);
  if (found == partials().end()) {
    throw Error(std::string("gpubayes cannot differentiate `") + operation.name + "()`.");
  }
  if (operand >= static_cast<int>(found->second.size()) || found->second[operand] == nullptr) {
    return {};
  }
  Graph& graph = *result.graph;
  return found->second[operand](result, graph.at(inputs[0]), graph.at(inputs[inputs.size() > 1]));
}

}  // namespace gpubayes::expr
