#include "expr/ode/equations.h"

#include <cmath>

#include "base/error.h"
#include "expr/operations.h"
#include "expr/unroll.h"

namespace gpubayes::ode {
namespace {

using expr::Code;
using expr::Graph;
using expr::Node;

std::vector<bool> dependents_of(Value source) {
  std::vector<bool> marked(source.graph->nodes().size());
  marked[source.id] = true;
  return dependents(*source.graph, marked);
}

// This writes the results' elements as scalar nodes of their own graph. A vector that varies, and
// that the equations only read, stays whole.
Values scalars_of(const Values& results, Value argument) {
  Graph& graph = *argument.graph;
  const std::vector<bool> inner = dependents_of(argument), varying = varying_nodes(argument);
  std::vector<bool> needed(inner.size());
  const auto is_whole = [&](int id) { return id == argument.id || (varying[id] && !inner[id]); };
  const auto only_moves = [&](int id) {
    const Code code = graph.nodes()[id].code;
    return code == Code::kConcat || code == Code::kLoad || code == Code::kGather;
  };
  for (const Value result : results) needed[result.id] = true;
  for (int id = static_cast<int>(needed.size()) - 1; id >= 0; --id) {
    if (!needed[id] || (is_whole(id) && !only_moves(id))) continue;
    for (const int input : graph.nodes()[id].inputs) needed[input] = true;
  }
  std::map<int, Values> parts;
  const expr::ElementOf element = [&](int id, int i) {
    return parts.count(id) != 0 ? parts[id][i] : graph.slice(graph.at(id), i, 1);
  };
  for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
    const Node node = graph.nodes()[id];
    if (!needed[id] || (is_whole(id) && !only_moves(id)) || node.code == Code::kConstant) continue;
    Values own = unroll(graph, node, element);
    if (own.empty()) throw Error("`func` may not solve other differential equations.");
    parts[id] = std::move(own);
  }
  Values scalars;
  for (const Value result : results) {
    for (int i = 0; i < result.length(); ++i) scalars.push_back(element(result.id, i));
  }
  return scalars;
}

// Both branches of a user's `if` give whole vectors, most of whose elements are the same. A graph's
// comparisons are false for a missing value, which here must spread as it does in R.
Value copy_operation(Graph& graph, const Node& node, const std::map<int, Value>& copies,
                     const std::vector<bool>& may_be_missing) {
  Values operands;
  for (const int input : node.inputs) operands.push_back(copies.at(input));
  const vec::OperationTraits operation = expr::kOperations[node.operation];
  const std::string name = operation.name;
  if (name == "ifelse" && operands[1].id == operands[2].id) return operands[1];
  Value result = graph.apply(name, operands);
  if ((operation.flags & (vec::kLogical | vec::kRaw)) != vec::kLogical) return result;
  for (const int input : node.inputs) {
    if (!may_be_missing[input]) continue;
    result = call("ifelse", call("is.na", copies.at(input)),
                  graph.constant(vec::not_available<double>()), result);
  }
  return result;
}

}  // namespace

std::vector<bool> dependents(const Graph& graph, std::vector<bool> marked) {
  marked.resize(graph.nodes().size());
  for (std::size_t id = 0; id < marked.size(); ++id) {
    for (const int input : graph.nodes()[id].inputs) marked[id] = marked[id] || marked[input];
  }
  return marked;
}

std::vector<bool> varying_nodes(Value argument) {
  std::vector<bool> marked;
  for (const Node& node : argument.graph->nodes()) {
    marked.push_back(node.code == Code::kState || node.code == Code::kRecurrence);
  }
  marked[argument.id] = false;
  return dependents(*argument.graph, marked);
}

Equations extract_equations(const Traced& traced, std::vector<Parameter>& parameters) {
  Graph& source = *traced.argument.graph;
  const int states = traced.slopes.length();
  if (traced.start.length() != states + 1 || traced.argument.length() <= states) {
    throw Error("The equations' parts do not fit together.");
  }
  const Values results = scalars_of({traced.slopes, traced.start, traced.report}, traced.argument);
  const std::vector<bool> inner = dependents_of(traced.argument);
  const std::vector<bool> varying = varying_nodes(traced.argument);
  const auto is_computed = [&](int id) {
    return source.nodes()[id].code == Code::kOperation && (inner[id] || !varying[id]);
  };
  std::vector<bool> needed(inner.size());
  for (const Value result : results) needed[result.id] = true;
  for (int id = static_cast<int>(needed.size()) - 1; id >= 0; --id) {
    if (!needed[id] || !is_computed(id)) continue;
    for (const int input : source.nodes()[id].inputs) needed[input] = true;
  }

  Equations equations{};
  Graph& graph = equations.graph;
  equations.time = graph.state(1).id;
  for (int i = 0; i < states; ++i) equations.states.push_back(graph.state(1).id);
  std::map<int, Value> copies;
  std::vector<bool> may_be_missing(needed.size());
  for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
    if (!needed[id]) continue;
    const Node& node = source.nodes()[id];
    const auto position = static_cast<int>(node.table);
    if (is_computed(id)) {
      copies[id] = copy_operation(graph, node, copies, may_be_missing);
      for (const int input : node.inputs) {
        may_be_missing[id] = may_be_missing[id] || may_be_missing[input];
      }
    } else if (node.code == Code::kConstant) {
      copies[id] = graph.constant(node.value);
      may_be_missing[id] = std::isnan(node.value);
    } else if (inner[id] && position <= states) {
      copies[id] = graph.at(position == 0 ? equations.time : equations.states[position - 1]);
    } else {
      copies[id] = graph.state(1);
      may_be_missing[id] = true;
      equations.parameters.push_back(copies[id].id);
      parameters.push_back({inner[id] ? position - states - 1 : -1, source.at(id)});
    }
  }
  for (int k = 0; k < static_cast<int>(results.size()); ++k) {
    (k < states        ? equations.slopes
     : k <= 2 * states ? equations.start
                       : equations.report)
        .push_back(copies.at(results[k].id).id);
  }
  return equations;
}

}  // namespace gpubayes::ode
