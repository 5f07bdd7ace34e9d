// Reverse-mode differentiation. A node's adjoint is the result's gradient in its elements. One of
// length 1 stands for all of them, so the adjoint of a sum waits for nothing and joins the sum's
// own loop.
#include <algorithm>
#include <set>

#include "expr/linear_algebra.h"
#include "expr/ode/node.h"
#include "expr/recurrence.h"

namespace gpubayes::expr {
namespace {

class Adjoints {
 public:
  explicit Adjoints(Graph& graph) : graph_(graph) {}

  const std::map<int, Value>& wholes() const { return whole_; }

  void add(int id, Value adjoint) {
    whole_[id] = whole_[id].graph == nullptr ? adjoint : whole_[id] + adjoint;
  }

  // These adjoints are scattered together later, since a loop may index one element at a time.
  void add_indexed(int id, Value adjoint, const std::vector<int>& positions) {
    const Value terms = graph_.repeat(adjoint, static_cast<int>(positions.size()));
    // Many terms for few elements can be added up in their own loop, if they are not joined to
    // others.
    const int length = graph_.at(id).length();
    if (terms.length() >= std::max(kManyTerms, length + 1)) {
      return add(id, graph_.scatter(terms, positions, length));
    }
    indexed_[id].push_back({terms, positions});
  }

  // The total has no graph if the result does not depend on the node.
  Value total(int id) {
    const auto found = indexed_.find(id);
    if (found == indexed_.end()) return whole_.count(id) != 0 ? whole_[id] : Value{};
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
  std::map<int, Value> whole_;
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

// This gives the segment of each element that a kSegment node adds up.
std::vector<int> segments_of(const Graph& graph, const Node& node) {
  const int* table = graph.indices().data() + node.table;
  std::vector<int> segments(graph.nodes()[node.inputs[0]].length);
  for (int i = 0; i < node.length; ++i) {
    for (int k = table[i]; k < table[i + 1]; ++k) segments[table[k]] = i;
  }
  return segments;
}

class ReverseSweep {
 public:
  ReverseSweep(Value result, Value variable)
      : graph_(*result.graph), varies_(std::max(result.id, variable.id) + 1), adjoints_(graph_) {
    varies_[variable.id] = true;
    for (int id = variable.id + 1; id < static_cast<int>(varies_.size()); ++id) {
      const Node& node = graph_.nodes()[id];
      // A kMax only keeps exponentials in range, so it cancels.
      if (node.code == Code::kMax) continue;
      varies_[id] = node.code == Code::kCarry;
      for (const int input : node.inputs) varies_[id] = varies_[id] || varies_[input];
    }
    adjoints_.add(result.id, graph_.constant(1));
    for (int id = result.id; id > variable.id; --id) {
      const Code code = graph_.nodes()[id].code;
      if (code == Code::kEnd && ends_.count(id) != 0) reverse_recurrence(graph_.at(id));
      const Value adjoint = varies_[id] ? adjoints_.total(id) : Value{};
      if (adjoint.graph == nullptr) continue;
      if (code == Code::kLast || code == Code::kHistory) {
        ends_.insert(graph_.nodes()[id].inputs[0]);
      } else {
        propagate(id, graph_.at(id), adjoint, adjoints_);
      }
    }
  }

  Value gradient(Value variable) { return in_full(adjoints_.total(variable.id), variable); }

 private:
  Value in_full(Value adjoint, Value of) {
    return graph_.repeat(adjoint.graph != nullptr ? adjoint : graph_.constant(0), of.length());
  }

  // `value` is the node itself, or its copy in a reversed recurrence.
  void propagate(int id, Value value, Value adjoint, Adjoints& adjoints) {
    const Node node = graph_.nodes()[id];
    int start = 0;
    for (int i = 0; i < static_cast<int>(node.inputs.size()); ++i) {
      const int input = node.inputs[i], length = graph_.at(input).length();
      start += length;
      if (!varies_[input]) continue;
      if (node.code == Code::kOperation) {
        const Value term = chain_rule(value, adjoint, i);
        if (term.graph != nullptr) adjoints.add(input, term);
      } else if (node.code == Code::kRowDot) {
        adjoints.add(input, graph_.transpose_times({node.table, node.rows, node.columns},
                                                   graph_.repeat(adjoint, node.length)));
      } else if (node.code == Code::kLoad || node.code == Code::kGather) {
        adjoints.add_indexed(input, adjoint, graph_.positions(node));
      } else if (node.code == Code::kProduct || is_matrix(node.code)) {
        adjoints.add(input, matrix_adjoint(value, adjoint, i));
      } else if (node.code == Code::kOde) {
        adjoints.add(input, ode::input_adjoint(value, adjoint));
      } else if (adjoint.length() == 1) {
        adjoints.add(input, adjoint);
      } else if (node.code == Code::kSegment) {
        adjoints.add(input, graph_.gather(adjoint, segments_of(graph_, node)));
      } else {  // The node is a concatenation.
        adjoints.add(input, graph_.slice(adjoint, start - length, length));
      }
    }
  }

  // This copies a body's nodes into a recurrence that takes the steps from last to first.
  std::map<int, Value> reversed_copy(Value end, const std::vector<int>& ids, Value start) {
    const int last = start.node().rows - 1;
    std::map<int, Value> copies;
    for (const int id : ids) {
      Node node = graph_.nodes()[id];
      const auto first = static_cast<int>(node.table);
      if (node.code == Code::kCarry) {
        copies[id] = step_of(start, result_of(end, Code::kHistory, first), last * node.length,
                             -node.length, node.length);
      } else if (node.code == Code::kStep) {
        copies[id] = step_of(start, graph_.at(node.inputs[1]), first + last * node.rows, -node.rows,
                             node.length);
      } else {
        for (int& input : node.inputs) input = copies.count(input) != 0 ? copies[input].id : input;
        copies[id] = graph_.add(std::move(node));
      }
    }
    return copies;
  }

  // The reversed recurrence carries the adjoints of the carries.
  void reverse_recurrence(Value end) {
    const Body body = body_of(end);
    const int steps = body.steps(), count = static_cast<int>(body.carries.size());
    const std::vector<int> ids = body_nodes(body.nexts);
    Body reversed{graph_.recurrence(steps), {}, {}, {}, {}};
    std::map<int, Value> copies = reversed_copy(end, ids, reversed.start);
    Adjoints inner(graph_);
    for (int j = 0; j < count; ++j) {
      const Value own = body.carries[j], history = result_of(end, Code::kHistory, j);
      const int length = own.length();
      Value initial = in_full(adjoints_.total(result_of(end, Code::kLast, j).id), own);
      Value of_history = adjoints_.total(history.id);
      if (of_history.graph != nullptr) {
        of_history = in_full(of_history, history);
        initial = initial + graph_.slice(of_history, steps * length, length);
        inner.add(own.id,
                  step_of(reversed.start, of_history, (steps - 1) * length, -length, length));
      }
      reversed.carries.push_back(carry(reversed.start, initial, j));
      inner.add(body.nexts[j].id, reversed.carries[j]);
    }

    std::vector<int> stepped, invariant;
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
      const Code code = graph_.nodes()[*id].code;
      const Value adjoint = varies_[*id] ? inner.total(*id) : Value{};
      if (adjoint.graph == nullptr || code == Code::kCarry) continue;
      if (code == Code::kStep) {
        stepped.push_back(*id);
        reversed.stacked.push_back(in_full(adjoint, graph_.at(*id)));
      } else {
        propagate(*id, copies[*id], adjoint, inner);
      }
    }
    for (const Value own : body.carries)
      reversed.nexts.push_back(in_full(inner.total(own.id), own));
    for (const auto& [id, adjoint] : inner.wholes()) {
      if (graph_.nodes()[id].scope != kNoScope) continue;
      invariant.push_back(id);
      reversed.summed.push_back(adjoint);
    }

    const BodyResults results = add_recurrence(reversed);
    for (int j = 0; j < count; ++j)
      adjoints_.add(body.carries[j].node().inputs[1], results.last[j]);
    for (std::size_t k = 0; k < invariant.size(); ++k)
      adjoints_.add(invariant[k], results.summed[k]);
    for (std::size_t k = 0; k < stepped.size(); ++k) {
      const Node step = copies[stepped[k]].node();
      adjoints_.add_indexed(step.inputs[1], results.stacked[k], step_positions(step, steps));
    }
  }

  Graph& graph_;
  std::vector<bool> varies_;
  Adjoints adjoints_;
  std::set<int> ends_;  // The result depends on these recurrences.
};

}  // namespace

Value gradient(Value result, Value variable) {
  return ReverseSweep(result, variable).gradient(variable);
}

}  // namespace gpubayes::expr
