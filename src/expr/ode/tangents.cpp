#include "expr/ode/tangents.h"

#include <algorithm>
#include <set>

#include "expr/operations.h"

namespace gpubayes::ode {
namespace {

// The result has no graph if the tangent is 0. Where a partial derivative can be infinite at a
// finite point, as that of sqrt() can, a tangent of 0 must cancel it.
Value tangent_of(Value result, const std::map<int, Value>& known) {
  static const std::set<std::string> polynomial{"+", "-", "*", "negate", "square"};
  const expr::Node node = result.node();
  const std::string name = expr::kOperations[node.operation].name;
  const auto is_known = [&](int operand) { return known.count(node.inputs[operand]) != 0; };
  const auto operand_tangent = [&](int operand) {
    return is_known(operand) ? known.at(node.inputs[operand]) : result.graph->constant(0);
  };
  if (name == "ifelse") {
    if (!is_known(1) && !is_known(2)) return {};
    return call("ifelse", result.graph->at(node.inputs[0]), operand_tangent(1), operand_tangent(2));
  }
  Value total;
  for (int operand = 0; operand < static_cast<int>(node.inputs.size()); ++operand) {
    const Value partial = is_known(operand) ? derivative(result, operand) : Value{};
    if (partial.graph == nullptr) continue;
    const Value term =
        call(polynomial.count(name) != 0 ? "*" : "scale", partial, operand_tangent(operand));
    total = total.graph == nullptr ? term : total + term;
  }
  return total;
}

}  // namespace

ForwardSweep::ForwardSweep(const Values& results) : results_(results) {
  const std::vector<bool> needed = needed_for(*results[0].graph, results);
  for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
    if (needed[id]) nodes_.push_back(id);
  }
}

Values ForwardSweep::tangents(const std::map<int, Value>& seeds) const {
  expr::Graph& graph = *results_[0].graph;
  std::map<int, Value> known = seeds;
  const auto is_known = [&](int id) { return known.count(id) != 0; };
  for (const int id : nodes_) {
    const std::vector<int>& inputs = graph.nodes()[id].inputs;
    if (std::none_of(inputs.begin(), inputs.end(), is_known)) continue;
    const Value tangent = tangent_of(graph.at(id), known);
    if (tangent.graph != nullptr) known[id] = tangent;
  }
  Values found;
  for (const Value result : results_) {
    found.push_back(is_known(result.id) ? known[result.id] : graph.constant(0));
  }
  return found;
}

}  // namespace gpubayes::ode
