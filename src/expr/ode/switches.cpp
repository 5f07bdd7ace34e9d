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
      flat{"floor", "ceiling", "trunc", "round", "sign", "%/%"};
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
  if (name != "round") return {};
  const Value unit = call("^", result.graph->constant(10), -b);
  return {a + 0.5 * unit, unit};
}

Value is_ahead(Value left) {
  return call("&", call("is.finite", left), call(">=", left, left.graph->constant(0)));
}

Value rate_of(Value x, Value time) {
  return ForwardSweep({x}).tangents({{time.id, time.graph->constant(1)}})[0];
}

// A curve is taken to bend towards its threshold, more sharply than it now does. So steps close in
// on a crossing from before it, much as Newton's do, and stay short where one could be near.
Value time_to(Threshold threshold, bool is_curved, Value time) {
  constexpr double kCaution = 4;
  const Value rate = rate_of(threshold.value, time);
  Value gap = -threshold.value;
  if (threshold.period.graph != nullptr) {
    const Value sign = call("sign", rate);
    gap = sign * call("%%", sign * gap, threshold.period);
  }
  const Value straight = gap / rate;
  if (!is_curved) return straight;
  const Value bend = kCaution * call("abs", rate_of(rate, time)), speed = call("abs", rate);
  const Value last_speed = call("sqrt", rate * rate + 2 * bend * call("abs", gap));
  return call("ifelse", is_ahead(straight), straight * (2 * speed / (speed + last_speed)),
              (speed + last_speed) / bend);
}

// A wave has no bend where it is steepest, so its angle also limits a step.
Values wave_limits(const Values& curves, const std::vector<int>& degrees, Value time) {
  static const std::map<std::string, double> angles{
      {"sin", kPi / 4}, {"cos", kPi / 4}, {"sinpi", 0.25}, {"cospi", 0.25}};
  Values limits;
  if (curves.empty()) return limits;
  const ForwardSweep sweep(curves);
  for (const int id : sweep.nodes()) {
    const expr::Node node = time.graph->nodes()[id];
    if (node.code != expr::Code::kOperation) continue;
    const auto angle = angles.find(expr::kOperations[node.operation].name);
    if (angle == angles.end() || degrees[id] == kFlat) continue;
    limits.push_back(angle->second / call("abs", rate_of(time.graph->at(node.inputs[0]), time)));
  }
  return limits;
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
  Values candidates, curves;
  const ForwardSweep all(slopes);
  for (const int id : all.nodes()) {
    const expr::Node node = graph.nodes()[id];
    if (node.code != expr::Code::kOperation) continue;
    degrees[id] = degree_of(node, degrees);
    found.is_forced = found.is_forced || degrees[id] == kCurved;
    const int degree = std::max(degrees[node.inputs[0]], degrees[node.inputs.back()]);
    const Threshold threshold =
        degree != kFlat && !has_state[id] ? threshold_of(graph.at(id)) : Threshold{};
    if (threshold.value.graph == nullptr) continue;
    candidates.push_back(time_to(threshold, degree == kCurved, time));
    if (degree == kCurved) curves.push_back(threshold.value);
  }
  if (candidates.empty()) return found;

  for (const Value limit : wave_limits(curves, degrees, time)) candidates.push_back(limit);
  found.time_left = graph.constant(infinity<double>());
  for (const Value left : candidates) {
    const Value is_next = call("&", is_ahead(left), left < found.time_left);
    found.time_left = call("ifelse", is_next, left, found.time_left);
  }
  return found;
}

}  // namespace gpubayes::ode
