#include "expr/ode/switches.h"

#include <algorithm>
#include <set>

#include "expr/ode/tangents.h"
#include "expr/operations.h"

namespace gpubayes::ode {
namespace {

// This is a node's degree as a piecewise polynomial in time. Anything else counts as kCurved.
enum Degree { kFlat, kLinear, kCurved };

int degree_of_operands(const expr::Node& node, const std::vector<int>& degrees) {
  int most = kFlat;
  for (const int input : node.inputs) most = std::max(most, degrees[input]);
  return most;
}

int degree_of(const expr::Node& node, const std::vector<int>& degrees) {
  static const std::set<std::string> linear{"+",   "-",    "negate", "as.double",
                                            "abs", "pmax", "ifelse"},
      flat{"floor", "ceiling", "trunc", "round", "sign", "%/%"};
  const vec::OperationTraits operation = expr::kOperations[node.operation];
  const std::string name = operation.name;
  const int most = degree_of_operands(node, degrees);
  if ((operation.flags & vec::kLogical) != 0 || flat.count(name) != 0) return kFlat;
  if (linear.count(name) != 0) return most;
  if (name == "*" || name == "scale")
    return std::min<int>(degrees[node.inputs[0]] + degrees[node.inputs[1]], kCurved);
  if ((name == "/" || name == "%%") && degrees[node.inputs[1]] == kFlat) return most;
  return most == kFlat ? kFlat : kCurved;
}

// The operation switches where `value` passes 0, or with a `period` any multiple of that.
struct Threshold {
  Value value, period;
  bool is_jump = true;
};

Threshold threshold_of(Value result) {
  static const std::set<std::string> compares{"<", "<=", ">", ">="};
  const expr::Node node = result.node();
  const std::string name = expr::kOperations[node.operation].name;
  const Value a = result.graph->at(node.inputs[0]), b = result.graph->at(node.inputs.back());
  if (compares.count(name) != 0) return {a - b, {}};
  if (name == "pmax") return {a - b, {}, false};
  if (name == "abs" || name == "sign") return {a, {}, name == "sign"};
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

// These are derivatives along the solution, which the `flow` gives for the time and the states.
Values rates_of(const Values& values, const std::map<int, Value>& flow) {
  return values.empty() ? values : ForwardSweep(values).tangents(flow);
}

// The value has the first and second derivatives `rate` and `bend`.
struct Approach {
  Value gap, rate, bend;

  Approach(Threshold threshold, Value first, Value second)
      : gap(-threshold.value), rate(first), bend(second) {
    if (threshold.period.graph == nullptr) return;
    const Value sign = call("sign", rate);
    gap = sign * call("%%", sign * gap, threshold.period);
  }

  Value straight_time() const { return gap / rate; }

  // A curve is taken to bend towards its threshold, more sharply than it now does. So steps close
  // in on a crossing from before it, much as Newton's do, and stay short where one could be near.
  Value cautious_time() const {
    constexpr double kCaution = 4;
    const Value most = kCaution * call("abs", bend), speed = call("abs", rate);
    const Value sum = speed + call("sqrt", rate * rate + 2 * most * call("abs", gap));
    return call("ifelse", is_ahead(straight_time()), straight_time() * (2 * speed / sum),
                sum / most);
  }

  // A state often rests at a threshold or decays towards it, which must not shorten the steps.
  Value time_if_it_arrives() const {
    const Value zero = gap.graph->constant(0);
    const Value arrives = call("&", zero < straight_time(), zero < rate * rate + 2 * gap * bend);
    return call("ifelse", arrives, cautious_time(), gap.graph->constant(infinity<double>()));
  }
};

// A wave has no bend where it is steepest, so its angle also limits a step.
Values wave_limits(const Values& curves, const std::map<int, Value>& flow) {
  static const std::map<std::string, double> angles{
      {"sin", kPi / 4}, {"cos", kPi / 4}, {"sinpi", 0.25}, {"cospi", 0.25}};
  if (curves.empty()) return {};
  expr::Graph& graph = *curves[0].graph;
  Values phases;
  const ForwardSweep sweep(curves);
  for (const int id : sweep.nodes()) {
    const expr::Node node = graph.nodes()[id];
    if (node.code != expr::Code::kOperation) continue;
    const auto angle = angles.find(expr::kOperations[node.operation].name);
    if (angle != angles.end()) phases.push_back(graph.at(node.inputs[0]) / angle->second);
  }
  Values limits = rates_of(phases, flow);
  for (Value& limit : limits) limit = 1 / call("abs", limit);
  return limits;
}

}  // namespace

Switches find_switches(const Values& slopes, Value time, const Values& states) {
  expr::Graph& graph = *time.graph;
  std::map<int, Value> flow{{time.id, graph.constant(1)}};
  std::vector<bool> has_state(graph.nodes().size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    has_state[states[i].id] = true;
    flow[states[i].id] = slopes[i];
  }
  has_state = dependents(graph, has_state);
  std::vector<int> degrees(graph.nodes().size(), kFlat);
  degrees[time.id] = kLinear;
  Switches found{};
  std::vector<Threshold> thresholds;
  std::vector<int> operations;
  Values values, curves;
  const ForwardSweep all(slopes);
  for (const int id : all.nodes()) {
    const expr::Node node = graph.nodes()[id];
    if (node.code != expr::Code::kOperation) continue;
    degrees[id] = degree_of(node, degrees);
    found.is_forced = found.is_forced || degrees[id] == kCurved;
    if (!has_state[id] && degree_of_operands(node, degrees) == kFlat) continue;
    const Threshold threshold = threshold_of(graph.at(id));
    // The control of errors is enough for a corner that a state turns.
    if (threshold.value.graph == nullptr || (has_state[id] && !threshold.is_jump)) continue;
    thresholds.push_back(threshold);
    operations.push_back(id);
    values.push_back(threshold.value);
  }
  if (values.empty()) return found;

  const Values rates = rates_of(values, flow), bends = rates_of(rates, flow);
  Values candidates;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Approach approach(thresholds[k], rates[k], bends[k]);
    if (has_state[operations[k]]) {
      found.has_state = true;
      candidates.push_back(approach.time_if_it_arrives());
    } else if (degree_of_operands(graph.nodes()[operations[k]], degrees) == kCurved) {
      curves.push_back(values[k]);
      candidates.push_back(approach.cautious_time());
    } else {
      candidates.push_back(approach.straight_time());
    }
  }
  for (const Value limit : wave_limits(curves, flow)) candidates.push_back(limit);
  found.time_left = graph.constant(infinity<double>());
  for (const Value left : candidates) {
    const Value is_next = call("&", is_ahead(left), left < found.time_left);
    found.time_left = call("ifelse", is_next, left, found.time_left);
  }
  return found;
}

}  // namespace gpubayes::ode
