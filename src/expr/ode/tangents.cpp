#include "expr/ode/tangents.h"

#include <algorithm>
#include <set>

#include "expr/operations.h"

namespace gpubayes::ode {
namespace {

constexpr int kZero = -1;  // This stands for the node of a tangent that is 0.

// The result has no graph if the tangent is 0. Where a partial derivative can be infinite at a
// finite point, as that of sqrt() can, a tangent of 0 must cancel it.
Value tangent_of(Value result, const std::vector<int>& known) {
  static const std::set<std::string> polynomial{"+", "-", "*", "negate", "square"};
  const expr::Node node = result.node();
  const std::string name = expr::kOperations[node.operation].name;
  const auto is_known = [&](int operand) { return known[node.inputs[operand]] != kZero; };
  const auto operand_tangent = [&](int operand) {
    return is_known(operand) ? result.graph->at(known[node.inputs[operand]])
                             : result.graph->constant(0);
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
  const expr::Graph& graph = *results[0].graph;
  const std::vector<bool> needed = needed_for(graph, results);
  for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
    if (!needed[id]) continue;
    nodes_.push_back(id);
    const expr::Node& node = graph.nodes()[id];
    if (node.inputs.empty()) continue;
    const bool is_sum = std::string(expr::kOperations[node.operation].name) == "+";
    operations_.push_back(
        {id, node.inputs[0], node.inputs[node.inputs.size() / 2], node.inputs.back(), is_sum});
  }
}

// A large Jacobian spends its time on nodes that one state does not reach, and on long sums.
Values ForwardSweep::tangents(const std::map<int, Value>& seeds) const {
  expr::Graph& graph = *results_[0].graph;
  std::vector<int> known(nodes_.back() + 1, kZero);
  for (const auto& [id, seed] : seeds) {
    if (id <= nodes_.back()) known[id] = seed.id;
  }
  for (const Operation& operation : operations_) {
    const int first = known[operation.first], last = known[operation.last];
    if (first == kZero && last == kZero && known[operation.middle] == kZero) continue;
    if (operation.is_sum && (first == kZero || last == kZero)) {
      known[operation.id] = std::max(first, last);
    } else if (const Value tangent = tangent_of(graph.at(operation.id), known);
               tangent.graph != nullptr) {
      known[operation.id] = tangent.id;
    }
  }
  Values found;
  for (const Value result : results_) {
    found.push_back(known[result.id] != kZero ? graph.at(known[result.id]) : graph.constant(0));
  }
  return found;
}

}  // namespace gpubayes::ode
