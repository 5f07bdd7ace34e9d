#include "expr/ode/switches.h"

#include <algorithm>
#include <set>

#include "expr/ode/tangents.h"
#include "expr/operations.h"

namespace gpubayes::ode {
namespace {

// This is a node's degree as a piecewise polynomial in time. Anything else counts as kCurved.
enum Degree { kFlat, kLinear, kCurved };

int degree_of(const expr::Node& node, const std::vector<int>& degrees) {
  static const std::set<std::string> linear{"+",   "-",    "negate", "as.double",
                                            "abs", "pmax", "ifelse"},
      flat{"floor", "ceiling", "trunc", "sign", "%/%"};
  const vec::OperationTraits operation = expr::kOperations[node.operation];
  const std::string name = operation.name;
  int most = kFlat, total = 0;
  for (const int input : node.inputs) {
    most = std::max(most, degrees[input]);
    total += degrees[input];
  }
  if ((operation.flags & vec::kLogical) != 0 || flat.count(name) != 0) return kFlat;
  if (linear.count(name) != 0) return most;
  if (name == "*" || name == "scale") return std::min<int>(total, kCurved);
  if ((name == "/" || name == "%%") && degrees[node.inputs[1]] == kFlat) return most;
  return most == kFlat ? kFlat : kCurved;
}

// The operation switches where `value` passes 0, or with a `period` any multiple of that.
struct Threshold {
  Value value, period;
};

Threshold threshold_of(Value result) {
  static const std::set<std::string> compares{"<", "<=", ">", ">=", "pmax"};
  const expr::Node node = result.node();
  const std::string name = expr::kOperations[node.operation].name;
  const Value a = result.graph->at(node.inputs[0]), b = result.graph->at(node.inputs.back());
  if (compares.count(name) != 0) return {a - b, {}};
  if (name == "abs" || name == "sign") return {a, {}};
  if (name == "%%" || name == "%/%") return {a, b};
  if (name == "floor" || name == "ceiling" || name == "trunc")
    return {a, result.graph->constant(1)};
  return {};
}

}  // namespace

Switches find_switches(const Values& slopes, Value time, const Values& states) {
  expr::Graph& graph = *time.graph;
  std::vector<bool> has_state(graph.nodes().size());
  for (const Value state : states) has_state[state.id] = true;
  has_state = dependents(graph, has_state);
  std::vector<int> degrees(graph.nodes().size(), kFlat);
  degrees[time.id] = kLinear;
  Switches found{};
  Values values, periods;
  const ForwardSweep all(slopes);
  for (const int id : all.nodes()) {
    const expr::Node node = graph.nodes()[id];
    if (node.code != expr::Code::kOperation) continue;
    degrees[id] = degree_of(node, degrees);
    found.is_forced = found.is_forced || degrees[id] == kCurved;
    const int degree = std::max(degrees[node.inputs[0]], degrees[node.inputs.back()]);
    const Threshold threshold =
        degree == kLinear && !has_state[id] ? threshold_of(graph.at(id)) : Threshold{};
    if (threshold.value.graph == nullptr) continue;
    values.push_back(threshold.value);
    periods.push_back(threshold.period);
  }
  if (values.empty()) return found;

  const Values rates = ForwardSweep(values).tangents({{time.id, graph.constant(1)}});
  found.time_left = graph.constant(infinity<double>());
  for (std::size_t k = 0; k < values.size(); ++k) {
    Value gap = -values[k];
    if (periods[k].graph != nullptr) {
      const Value sign = call("sign", rates[k]);
      gap = sign * call("%%", sign * gap, periods[k]);
    }
    const Value left = gap / rates[k];
    const Value is_next =
        call("&", call("is.finite", left),
             call("&", call(">=", left, graph.constant(0)), left < found.time_left));
    found.time_left = call("ifelse", is_next, left, found.time_left);
  }
  return found;
}

}  // namespace gpubayes::ode
