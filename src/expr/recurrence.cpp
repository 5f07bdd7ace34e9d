#include "expr/recurrence.h"

#include <algorithm>
#include <set>

#include "base/error.h"

namespace gpubayes::expr {
namespace {

void require(bool fits) {
  if (!fits) throw Error("A loop's parts do not fit together.");
}

bool is_start(Value x) { return x.node().code == Code::kRecurrence; }
bool is_outside(Value x) { return x.node().scope == kNoScope; }

}  // namespace

Value carry(Value start, Value initial, int number) {
  require(is_start(start) && is_outside(initial));
  return start.graph->add({Code::kCarry, initial.length(), {start.id, initial.id}, 0, number});
}

Value step_of(Value start, Value x, int first, int stride, int length) {
  require(is_start(start) && is_outside(x) && length > 0);
  const Index last = first + Index{start.node().rows - 1} * stride;
  require(std::min<Index>(first, last) >= 0 && std::max<Index>(first, last) + length <= x.length());
  return start.graph->add({Code::kStep, length, {start.id, x.id}, 0, first, stride});
}

std::vector<int> step_positions(const Node& node, int steps) {
  return tabulate(checked_length(Index{steps} * node.length), [&](int i) {
    return static_cast<int>(node.table) + i / node.length * node.rows + i % node.length;
  });
}

Value end_recurrence(Value start, const std::vector<Value>& carries,
                     const std::vector<Value>& nexts) {
  require(is_start(start) && !carries.empty() && carries.size() == nexts.size());
  Node node{Code::kEnd, 1, {start.id}};
  for (std::size_t j = 0; j < carries.size(); ++j) {
    const Node& own = carries[j].node();
    require(own.code == Code::kCarry && own.table == static_cast<Index>(j) &&
            own.length == nexts[j].length());
    node.inputs.push_back(carries[j].id);
  }
  for (const int id : body_nodes(nexts)) {
    const Node& used = start.graph->nodes()[id];
    require(used.code != Code::kCarry ||
            (used.table < static_cast<Index>(carries.size()) && carries[used.table].id == id));
  }
  for (const Value next : nexts) node.inputs.push_back(next.id);
  return start.graph->add(std::move(node));
}

Value result_of(Value end, Code kind, int number) {
  const std::vector<int>& inputs = end.node().inputs;
  require(end.node().code == Code::kEnd && number >= 0 &&
          number < static_cast<int>(inputs.size() / 2));
  Graph& graph = *end.graph;
  const Index copies = kind == Code::kHistory ? graph.at(inputs[0]).node().rows + 1 : 1;
  return graph.add(
      {kind, checked_length(copies * graph.at(inputs[1 + number]).length()), {end.id}, 0, number});
}

std::vector<int> body_nodes(const std::vector<Value>& values) {
  std::set<int> found;
  std::vector<Value> pending = values;
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    if (is_outside(value) || is_start(value) || !found.insert(value.id).second) continue;
    for (const int input : value.node().inputs) pending.push_back(value.graph->at(input));
  }
  return {found.begin(), found.end()};
}

Body body_of(Value end) {
  const std::vector<int>& inputs = end.node().inputs;
  Body body{end.graph->at(inputs[0]), {}, {}, {}, {}};
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    (i <= inputs.size() / 2 ? body.carries : body.nexts).push_back(end.graph->at(inputs[i]));
  }
  return body;
}

}  // namespace gpubayes::expr
