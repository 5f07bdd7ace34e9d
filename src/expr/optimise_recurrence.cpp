// A recurrence's steps run one after another, so as little as possible is left in them.
#include <algorithm>
#include <set>
#include <utility>

#include "expr/operations.h"
#include "expr/recurrence.h"
#include "expr/unroll.h"

namespace gpubayes::expr {
namespace {

using Values = std::vector<Value>;

// With its gradient, an unrolled body takes about eight times this many instructions to compile.
constexpr double kMaxUnrolled = 600;
// Elementwise arithmetic on longer vectors than this is quicker as it is.
constexpr int kMaxUnrolledWidth = 4;
// A hoisted node may need an array of all steps. They may take 128 MiB for each chain.
constexpr double kMaxHoistedValues = 0x1p24;
// This many chains fill a GPU by themselves, and then those arrays cost more than they save.
constexpr int kManyChains = 8192;

std::vector<int> nodes_of(const Body& body) {
  Values all;
  for (const Values* part : {&body.carries, &body.nexts, &body.stacked, &body.summed}) {
    all.insert(all.end(), part->begin(), part->end());
  }
  return body_nodes(all);
}

bool is_worth_unrolling(const Graph& graph, const std::vector<int>& ids) {
  double operations = 0;
  int width = 1;
  bool elementwise = true;
  for (const int id : ids) {
    const Node& node = graph.nodes()[id];
    operations += scalar_operations(graph, node);
    width = std::max(width, node.length);
    elementwise = elementwise && (node.code == Code::kOperation || node.code == Code::kCarry ||
                                  node.code == Code::kStep);
  }
  return width == 1 || (operations <= kMaxUnrolled && !(elementwise && width > kMaxUnrolledWidth));
}

// This gives an equivalent body in which each element is a scalar of its own.
class UnrolledBody {
 public:
  UnrolledBody(const Body& body, const std::vector<int>& ids)
      : graph_(*body.start.graph), result_{graph_.recurrence(body.steps()), {}, {}, {}, {}} {
    for (std::size_t j = 0; j < body.carries.size(); ++j) {
      const Value whole = body.carries[j];
      for (int i = 0; i < whole.length(); ++i) {
        const Value initial = element(whole.node().inputs[1], i);
        result_.carries.push_back(
            carry(result_.start, initial, static_cast<int>(result_.carries.size())));
        // The adjoint of a running total never changes.
        parts_[whole.id].push_back(body.nexts[j].id == whole.id ? initial : result_.carries.back());
      }
    }
    for (const int id : ids) {
      const Node node = graph_.nodes()[id];
      if (node.code == Code::kStep) {
        for (int i = 0; i < node.length; ++i) {
          parts_[id].push_back(step_of(result_.start, graph_.at(node.inputs[1]),
                                       static_cast<int>(node.table) + i, node.rows, 1));
        }
      } else if (node.code != Code::kCarry) {
        parts_[id] = unroll(graph_, node, [&](int input, int i) { return element(input, i); });
      }
    }
    for (Values Body::*part : {&Body::nexts, &Body::stacked, &Body::summed}) {
      for (const Value whole : body.*part) {
        for (int i = 0; i < whole.length(); ++i) (result_.*part).push_back(element(whole.id, i));
      }
    }
    for (std::size_t j = 0; j < result_.carries.size(); ++j) {
      const Value own = result_.carries[j];
      if (result_.nexts[j].id == own.node().inputs[1]) result_.nexts[j] = own;
    }
  }

  const Body& body() const { return result_; }

 private:
  Value element(int id, int i) {
    const Node& node = graph_.nodes()[id];
    if (node.scope != kNoScope) return parts_.at(id)[i];
    if (node.code == Code::kData) return graph_.constant(graph_.data()[node.table + i]);
    return graph_.slice(graph_.at(id), i, 1);
  }

  Graph& graph_;
  Body result_;
  std::map<int, Values> parts_;
};

// Stacked values are carried only for their history, and sums are carried as running totals.
BodyResults add_as_written(Body body) {
  Graph& graph = *body.start.graph;
  const int count = static_cast<int>(body.carries.size());
  const auto add_carry = [&](Value like) {
    const Value zeros = graph.repeat(graph.constant(0), like.length());
    body.carries.push_back(carry(body.start, zeros, static_cast<int>(body.carries.size())));
    return body.carries.back();
  };
  for (const Value value : body.stacked) {
    add_carry(value);
    body.nexts.push_back(value);
  }
  for (const Value value : body.summed) body.nexts.push_back(add_carry(value) + value);
  const Value end = end_recurrence(body.start, body.carries, body.nexts);

  BodyResults results;
  int number = 0;
  for (; number < count; ++number) {
    results.last.push_back(result_of(end, Code::kLast, number));
    results.history.push_back(result_of(end, Code::kHistory, number));
  }
  for (const Value value : body.stacked) {
    const Value history = result_of(end, Code::kHistory, number++);
    results.stacked.push_back(
        graph.slice(history, value.length(), history.length() - value.length()));
  }
  while (results.summed.size() < body.summed.size()) {
    results.summed.push_back(result_of(end, Code::kLast, number++));
  }
  return results;
}

// This keeps only the operations between a scalar body's carries and their next values. All others
// become vectors over the steps, before the recurrence or, from its histories, after it.
class HoistedBody {
 public:
  explicit HoistedBody(const Body& body) : graph_(*body.start.graph), steps_(body.steps()) {
    const std::vector<int> ids = nodes_of(body);
    Body rest{graph_.recurrence(steps_), {}, {}, {}, {}};
    std::map<int, Value> inside;
    const auto within = [&](int id) {
      const Node node = graph_.nodes()[id];
      if (node.scope == kNoScope) return graph_.at(id);
      if (inside.count(id) != 0) return inside[id];
      if (node.code != Code::kStep) return step_of(rest.start, over_steps(id), 0, 1, 1);
      return step_of(rest.start, graph_.at(node.inputs[1]), static_cast<int>(node.table), node.rows,
                     1);
    };
    for (const int id : ids) {
      Node node = graph_.nodes()[id];
      const auto is_inside = [&](int input) { return inside.count(input) != 0; };
      if (node.code == Code::kCarry) {
        inside[id] = carry(rest.start, graph_.at(node.inputs[1]), static_cast<int>(node.table));
      } else if (std::any_of(node.inputs.begin(), node.inputs.end(), is_inside)) {
        for (int& input : node.inputs) input = within(input).id;
        inside[id] = graph_.add(std::move(node));
      } else {
        vectorise(id);
      }
    }
    for (const Value value : body.carries) rest.carries.push_back(within(value.id));
    for (const Value value : body.nexts) rest.nexts.push_back(within(value.id));
    results_ = add_as_written(rest);

    for (const auto& [id, unused] : inside) vectorise(id);
    for (const Value value : body.stacked) results_.stacked.push_back(over_steps(value.id));
    for (const Value value : body.summed) results_.summed.push_back(sum(over_steps(value.id)));
  }

  const BodyResults& results() const { return results_; }

 private:
  Value operand(int id) { return vectors_.count(id) != 0 ? vectors_[id] : graph_.at(id); }
  Value over_steps(int id) { return graph_.repeat(operand(id), steps_); }

  void vectorise(int id) {
    const Node node = graph_.nodes()[id];
    if (node.code == Code::kCarry) {
      vectors_[id] = graph_.slice(results_.history[node.table], 0, steps_);
    } else if (node.code == Code::kStep) {
      vectors_[id] = gather_steps(node);
    } else {
      Values operands;
      for (const int input : node.inputs) operands.push_back(operand(input));
      vectors_[id] = graph_.apply(kOperations[node.operation].name, operands);
    }
  }

  Value gather_steps(const Node& step) {
    const Node source = graph_.nodes()[step.inputs[1]];
    std::vector<int> positions = step_positions(step, steps_);
    if (source.code != Code::kData) {
      return graph_.gather(graph_.at(step.inputs[1]), std::move(positions));
    }
    std::vector<double> values(steps_);
    for (int s = 0; s < steps_; ++s) values[s] = graph_.data()[source.table + positions[s]];
    return graph_.vector(values.data(), steps_);
  }

  Graph& graph_;
  int steps_;
  std::map<int, Value> vectors_;
  BodyResults results_;
};

// Each of the `parts` has one element's values at all steps. This joins those of each whole.
Values regroup(const Values& parts, const Values& wholes) {
  Values joined;
  auto first = parts.begin();
  for (const Value whole : wholes) {
    const int width = whole.length(), steps = first->length();
    const Value all = whole.graph->concatenate({first, first + width});
    const auto position = [&](int i) { return i % width * steps + i / width; };
    joined.push_back(whole.graph->gather(all, tabulate(all.length(), position)));
    first += width;
  }
  return joined;
}

// A carry that none of the `wanted` ones depends on is left as it starts.
Body without_unused_carries(Body body, std::set<int> wanted) {
  for (std::vector<int> pending(wanted.begin(), wanted.end()); !pending.empty();) {
    Values nexts;
    for (const int number : std::exchange(pending, {})) nexts.push_back(body.nexts[number]);
    for (const int id : body_nodes(nexts)) {
      const Node& node = body.start.graph->nodes()[id];
      const auto number = static_cast<int>(node.table);
      if (node.code == Code::kCarry && wanted.insert(number).second) pending.push_back(number);
    }
  }
  for (int j = 0; j < static_cast<int>(body.carries.size()); ++j) {
    if (wanted.count(j) == 0) body.nexts[j] = body.carries[j];
  }
  return body;
}

bool is_result(const Node& node) { return node.code == Code::kLast || node.code == Code::kHistory; }

}  // namespace

BodyResults add_recurrence(const Body& body) {
  const std::vector<int> ids = nodes_of(body);
  if (!is_worth_unrolling(*body.start.graph, ids)) return add_as_written(body);
  const Body scalars = UnrolledBody(body, ids).body();
  const double values = static_cast<double>(nodes_of(scalars).size()) * body.steps();
  const bool hoists = values <= kMaxHoistedValues && body.start.graph->chains() < kManyChains;
  const BodyResults parts = hoists ? HoistedBody(scalars).results() : add_as_written(scalars);
  return {regroup(parts.last, body.carries), regroup(parts.history, body.carries),
          regroup(parts.stacked, body.stacked), regroup(parts.summed, body.summed)};
}

Values optimise_recurrences(Values results) {
  Graph& graph = *results[0].graph;
  const std::vector<bool> needed = needed_for(graph, results);
  const auto count = static_cast<int>(needed.size());
  std::map<int, std::set<int>> wanted;
  for (int id = 0; id < count; ++id) {
    const Node& node = graph.nodes()[id];
    if (needed[id] && is_result(node)) wanted[node.inputs[0]].insert(static_cast<int>(node.table));
  }
  if (wanted.empty()) return results;

  Values rebuilt(count);
  std::map<int, BodyResults> finished;
  for (int id = 0; id < count; ++id) {
    if (!needed[id]) continue;
    Node node = graph.nodes()[id];
    if (is_result(node)) {
      const BodyResults& own = finished.at(node.inputs[0]);
      rebuilt[id] = (node.code == Code::kLast ? own.last : own.history)[node.table];
      continue;
    }
    for (int& input : node.inputs) input = rebuilt[input].id;
    rebuilt[id] = graph.add(std::move(node));
    if (wanted.count(id) != 0) {
      finished[id] = add_recurrence(without_unused_carries(body_of(rebuilt[id]), wanted[id]));
    }
  }
  for (Value& result : results) result = rebuilt[result.id];
  return results;
}

}  // namespace gpubayes::expr
