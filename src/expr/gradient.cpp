// Reverse-mode differentiation. A node's adjoint is the result's gradient in its elements. One of
// length 1 stands for all of them, so the adjoint of a sum waits for nothing and joins the sum's
// own loop.
#include <algorithm>

#include "expr/graph.h"

namespace gpubayes::expr {
namespace {

class Adjoints {
 public:
  Adjoints(Graph& graph, int count) : graph_(graph), whole_(count) {}

  void add(int id, Value adjoint) {
    whole_[id] = whole_[id].graph == nullptr ? adjoint : whole_[id] + adjoint;
  }

  // These adjoints are scattered together later, since a loop may index one element at a time.
  void add_indexed(int id, Value adjoint, const std::vector<int>& positions) {
    indexed_[id].push_back({graph_.repeat(adjoint, static_cast<int>(positions.size())), positions});
  }

  // The total has no graph if the result does not depend on the node.
  Value total(int id) {
    const auto found = indexed_.find(id);
    if (found == indexed_.end()) return whole_[id];
    // In this order, pieces that make up the whole need only be joined.
    std::stable_sort(
        found->second.begin(), found->second.end(),
        [](const Indexed& a, const Indexed& b) { return a.positions[0] < b.positions[0]; });
    std::vector<Value> pieces;
    std::vector<int> positions;
    for (const Indexed& indexed : found->second) {
      pieces.push_back(indexed.adjoint);
      positions.insert(positions.end(), indexed.positions.begin(), indexed.positions.end());
    }
    indexed_.erase(found);
    add(id, graph_.scatter(graph_.concatenate(pieces), positions, graph_.at(id).length()));
    return whole_[id];
  }

 private:
  struct Indexed {
    Value adjoint;
    std::vector<int> positions;
  };

  Graph& graph_;
  std::vector<Value> whole_;
  std::map<int, std::vector<Indexed>> indexed_;
};

// An adjoint of 0 must cancel a derivative of NaN, as in the branch that ifelse() does not take,
// and a derivative of 0 an infinite adjoint, as in sqrt(data * x) where the data are 0.
Value chain_rule(Value node, Value adjoint, int operand) {
  const Value partial = derivative(node, operand);
  if (partial.graph == nullptr) return {};
  const Value term = call("scale", adjoint, partial);
  if (node.graph->at(node.node().inputs[operand]).length() == node.length()) return term;
  return term.length() == 1 ? term * node.length() : sum(term);
}

}  // namespace

Value gradient(Value result, Value variable) {
  Graph& graph = *result.graph;
  const int count = std::max(result.id, variable.id) + 1;
  std::vector<bool> varies(count);
  varies[variable.id] = true;
  for (int id = variable.id + 1; id < count; ++id) {
    // A kMax only keeps exponentials in range, so it cancels.
    if (graph.nodes()[id].code == Code::kMax) continue;
    for (const int input : graph.nodes()[id].inputs) varies[id] = varies[id] || varies[input];
  }

  Adjoints adjoints(graph, count);
  adjoints.add(result.id, graph.constant(1));
  for (int id = result.id; id > variable.id; --id) {
    const Value adjoint = varies[id] ? adjoints.total(id) : Value{};
    if (adjoint.graph == nullptr) continue;
    const Node node = graph.nodes()[id];
    int start = 0;
    for (int i = 0; i < static_cast<int>(node.inputs.size()); ++i) {
      const int input = node.inputs[i], length = graph.at(input).length();
      start += length;
      if (!varies[input]) continue;
      if (node.code == Code::kOperation) {
        const Value term = chain_rule(graph.at(id), adjoint, i);
        if (term.graph != nullptr) adjoints.add(input, term);
      } else if (node.code == Code::kRowDot) {
        adjoints.add(input, graph.transpose_times({node.table, node.rows, node.columns},
                                                  graph.repeat(adjoint, node.length)));
      } else if (node.code == Code::kLoad || node.code == Code::kGather) {
        adjoints.add_indexed(input, adjoint, graph.positions(node));
      } else {  // The node is a sum or a concatenation.
        adjoints.add(
            input, adjoint.length() == 1 ? adjoint : graph.slice(adjoint, start - length, length));
      }
    }
  }
  const Value total = adjoints.total(variable.id);
  return graph.repeat(total.graph != nullptr ? total : graph.constant(0), variable.length());
}

}  // namespace gpubayes::expr
