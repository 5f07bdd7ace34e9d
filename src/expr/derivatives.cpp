// The derivative of each elementwise operation, as more nodes.
#include "base/error.h"
#include "expr/graph.h"
#include "expr/operations.h"

namespace gpubayes::graph {
namespace {

// y is the result, and a and b are the first two operands.
using Slope = Value (*)(Value y, Value a, Value b);
#define SLOPE(formula)                                                               \
  []([[maybe_unused]] Value y, [[maybe_unused]] Value a, [[maybe_unused]] Value b) { \
    return formula;                                                                  \
  }

Value bell(Value z) { return -0.5 * call("square", z) - kLogSqrt2Pi; }

// A slope for each operand. One that is null or left out is 0.
const std::map<std::string, std::vector<Slope>>& slopes() {
  const Slope one = SLOPE(y.graph->constant(1)), minus_one = SLOPE(y.graph->constant(-1));
  static const std::map<std::string, std::vector<Slope>> table = {
      {"as.double", {one}},
      {"+", {one, one}},
      {"-", {one, minus_one}},
      {"negate", {minus_one}},
      {"*", {SLOPE(b), SLOPE(a)}},
      {"scale", {SLOPE(b), SLOPE(a)}},
      {"/", {SLOPE(1 / b), SLOPE(-y / b)}},
      {"square", {SLOPE(2 * a)}},
      {"^",
       {SLOPE(call("scale", b, call("^", a, b + -1))), SLOPE(call("scale", y, call("log", a)))}},
      {"%%", {one, SLOPE(-call("%/%", a, b))}},
      {"ifelse", {nullptr, SLOPE(call("as.logical", a)), SLOPE(call("!", a))}},
      {"pmax", {SLOPE(call(">=", a, b)), SLOPE(a < b)}},
      {"abs", {SLOPE(call("sign", a))}},
      {"sqrt", {SLOPE(0.5 / y)}},
      {"exp", {SLOPE(y)}},
      {"expm1", {SLOPE(call("exp", a))}},
      {"log", {SLOPE(1 / a)}},
      {"log1p", {SLOPE(1 / (1 + a))}},
      {"log2", {SLOPE(1 / kLog2 / a)}},
      {"log10", {SLOPE(0.43429448190325183 / a)}},
      {"sin", {SLOPE(call("cos", a))}},
      {"cos", {SLOPE(-call("sin", a))}},
      {"tan", {SLOPE(1 + y * y)}},
      {"sinpi", {SLOPE(kPi * call("cospi", a))}},
      {"cospi", {SLOPE(-kPi * call("sinpi", a))}},
      {"tanpi", {SLOPE(kPi * (1 + y * y))}},
      {"asin", {SLOPE(1 / call("sqrt", 1 - a * a))}},
      {"acos", {SLOPE(-1 / call("sqrt", 1 - a * a))}},
      {"atan", {SLOPE(1 / (1 + a * a))}},
      {"sinh", {SLOPE(call("cosh", a))}},
      {"cosh", {SLOPE(call("sinh", a))}},
      {"tanh", {SLOPE(1 - y * y)}},
      {"asinh", {SLOPE(1 / call("sqrt", a * a + 1))}},
      {"acosh", {SLOPE(1 / call("sqrt", a * a - 1))}},
      {"atanh", {SLOPE(1 / (1 - a * a))}},
      {"lgamma", {SLOPE(call("digamma", a))}},
      {"gamma", {SLOPE(y * call("digamma", a))}},
      {"digamma", {SLOPE(call("trigamma", a))}},
      {"positive_lgamma", {SLOPE(call("positive_digamma", a))}},
      {"softplus", {SLOPE(call("logistic", a, b))}},
      {"logistic", {SLOPE(b / call("square", 1 + b))}},
      {"pnorm", {SLOPE(call("exp", bell(a)))}},
      {"log_pnorm", {SLOPE(call("exp", bell(a) - y))}},
      {"qnorm", {SLOPE(call("exp", -bell(y)))}},
      {"%/%", {}},
      {"sign", {}},
      {"floor", {}},
      {"ceiling", {}},
      {"trunc", {}},
      {"round", {}},
      {"signif", {}}};
  return table;
}

#undef SLOPE

}  // namespace

Value derivative(Value result, int operand) {
  const std::vector<int> inputs = result.node().inputs;
  const vec::OperationTraits operation = kOperations[result.node().operation];
  if ((operation.flags & vec::kLogical) != 0) return {};
  const auto found = slopes().find(operation.name);
  if (found == slopes().end()) {
    throw Error(std::string("gpu_sample() cannot differentiate `") + operation.name + "()`.");
  }
  if (operand >= static_cast<int>(found->second.size()) || found->second[operand] == nullptr) {
    return {};
  }
  Graph& graph = *result.graph;
  return found->second[operand](result, graph.at(inputs[0]), graph.at(inputs[inputs.size() > 1]));
}

}  // namespace gpubayes::graph
