// Tracing unrolls a loop over data into scalar nodes. Those that apply the same operations to the
// same vectors have one signature, cannot depend on each other, and become one vector node. A
// running total of them becomes a sum.
#include <algorithm>

#include "expr/graph.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

// With fewer iterations, gathering the operands would cost more than vectorising saves.
constexpr std::size_t kMinIterations = 8;

// This is an element of a new node, or with a position of -1 the whole node.
struct Element {
  Value vector;
  int position = -1;
};

class Vectoriser {
 public:
  explicit Vectoriser(const std::vector<Value>& results)
      : graph_(*results[0].graph),
        needed_(needed_for(graph_, results)),
        uses_(needed_.size()),
        elements_(needed_.size()) {
    for (const Value result : results) ++uses_[result.id];
    each_needed([&](int id) {
      for (const int input : node(id).inputs) ++uses_[input];
    });
    for (int id = static_cast<int>(needed_.size()) - 1; id >= 0; --id) {
      if (needed_[id] && sign_of_second(id) != 0) find_total(id);
    }
    release_repeated_totals();
    for (const std::vector<int>& ids : group_by_signature()) {
      if (ids.size() >= kMinIterations && node(ids[0]).code == Code::kOperation) {
        rebuild_together(ids);
      } else {
        for (const int id : ids) rebuild(id);
      }
    }
  }

  Value rebuilt(int id) {
    const Element element = elements_[id];
    return element.position < 0 ? element.vector
                                : graph_.slice(element.vector, element.position, 1);
  }

 private:
  struct Term {
    int id, sign;
  };

  const Node& node(int id) const { return graph_.nodes()[id]; }

  template <class Visit>
  void each_needed(Visit visit) const {
    for (int id = 0; id < static_cast<int>(needed_.size()); ++id) {
      if (needed_[id]) visit(id);
    }
  }

  // This is 1 for a scalar sum, -1 for a scalar difference, and otherwise 0.
  int sign_of_second(int id) const {
    if (node(id).code != Code::kOperation || node(id).length != 1) return 0;
    const std::string name = kOperations[node(id).operation].name;
    return name == "+" ? 1 : name == "-" ? -1 : 0;
  }

  void find_total(int root) {
    std::vector<Term> pending{{root, 1}}, terms;
    std::vector<int> inner;
    while (!pending.empty()) {
      const Term term = pending.back();
      pending.pop_back();
      const int sign = sign_of_second(term.id);
      if (sign == 0 || (term.id != root && uses_[term.id] > 1)) {
        terms.push_back(term);
        continue;
      }
      if (term.id != root) inner.push_back(term.id);
      pending.push_back({node(term.id).inputs[1], term.sign * sign});
      pending.push_back({node(term.id).inputs[0], term.sign});
    }
    if (terms.size() < kMinIterations) return;
    for (const int id : inner) needed_[id] = false;
    totals_[root] = std::move(terms);
    inner_[root] = std::move(inner);
  }

  // If each of many iterations has a short total, its additions are better merged across them.
  void release_repeated_totals() {
    std::map<std::size_t, std::size_t> counts;
    for (const auto& [root, inner] : inner_) ++counts[inner.size()];
    for (const auto& [root, inner] : inner_) {
      if (counts[inner.size()] < std::max(kMinIterations, inner.size())) continue;
      for (const int id : inner) needed_[id] = true;
      totals_.erase(root);
    }
  }

  // This groups the nodes by signature. Each group comes after those of its inputs.
  std::vector<std::vector<int>> group_by_signature() const {
    std::map<std::vector<int>, int> known;
    std::vector<int> signature_of(needed_.size());
    std::vector<std::vector<int>> members;
    each_needed([&](int id) {
      const Node& own = node(id);
      std::vector<int> signature{static_cast<int>(own.code), own.operation};
      if (own.length > 1 || totals_.count(id) != 0) {
        signature = {-1, id};
      } else if (own.code == Code::kOperation) {
        for (const int input : own.inputs) signature.push_back(signature_of[input]);
      } else if (own.code != Code::kConstant) {
        signature.push_back(own.code == Code::kLoad ? own.inputs[0] : id);
      }
      signature_of[id] = known.emplace(signature, static_cast<int>(known.size())).first->second;
      members.resize(known.size());
      members[signature_of[id]].push_back(id);
    });
    return members;
  }

  // This makes one vector of the scalars, or one scalar if they are all the same.
  Value join(const std::vector<int>& ids) {
    const auto all = [&](auto test) { return std::all_of(ids.begin(), ids.end(), test); };
    const Value first = elements_[ids[0]].vector;
    const auto collect = [&](auto field) {
      std::vector<decltype(field(0))> values(ids.size());
      std::transform(ids.begin(), ids.end(), values.begin(), field);
      return values;
    };
    if (all([&](int id) { return id == ids[0]; })) return rebuilt(ids[0]);
    if (all([&](int id) { return node(id).code == Code::kConstant; })) {
      return graph_.vector(collect([&](int id) { return node(id).value; }).data(),
                           static_cast<int>(ids.size()));
    }
    if (all([&](int id) {
          return elements_[id].position >= 0 && elements_[id].vector.id == first.id;
        })) {
      return graph_.gather(first, collect([&](int id) { return elements_[id].position; }));
    }
    // A few scalars may each serve many iterations.
    std::map<int, int> positions;
    std::vector<Value> pieces;
    for (const int id : ids) {
      if (positions.emplace(id, pieces.size()).second) pieces.push_back(rebuilt(id));
    }
    return graph_.gather(graph_.concatenate(pieces),
                         collect([&](int id) { return positions[id]; }));
  }

  void rebuild_together(const std::vector<int>& ids) {
    const int count = static_cast<int>(ids.size()), operation = node(ids[0]).operation;
    std::vector<Value> operands;
    for (int operand = 0; operand < kOperations[operation].arity; ++operand) {
      std::vector<int> inputs(count);
      for (int i = 0; i < count; ++i) inputs[i] = node(ids[i]).inputs[operand];
      operands.push_back(join(inputs));
    }
    const Value vector = graph_.repeat(graph_.apply(kOperations[operation].name, operands), count);
    for (int i = 0; i < count; ++i) elements_[ids[i]] = {vector, i};
  }

  // Terms from one vector, or constants, are summed together.
  Value total_of(const std::vector<Term>& terms) {
    std::map<std::pair<int, int>, std::vector<int>> groups;
    for (const Term term : terms) {
      const bool constant = node(term.id).code == Code::kConstant;
      groups[{constant ? -1 : elements_[term.id].vector.id, term.sign}].push_back(term.id);
    }
    Value total = graph_.constant(0);
    for (const auto& [key, ids] : groups) {
      const Value part = join(ids);
      const double times = part.length() == 1 ? static_cast<double>(ids.size()) : 1;
      total = total + sum(part) * (times * key.second);
    }
    return total;
  }

  void rebuild(int id) {
    Node copy = node(id);
    if (totals_.count(id) != 0) {
      elements_[id].vector = total_of(totals_[id]);
    } else if (copy.code == Code::kLoad && copy.length == 1) {
      elements_[id] = {rebuilt(copy.inputs[0]), static_cast<int>(copy.table)};
    } else if (copy.code == Code::kConcat && copy.inputs.size() == std::size_t(copy.length)) {
      elements_[id].vector = graph_.repeat(join(copy.inputs), copy.length);
    } else {
      for (int& input : copy.inputs) input = rebuilt(input).id;
      elements_[id].vector = graph_.add(std::move(copy));
    }
  }

  Graph& graph_;
  std::vector<bool> needed_;
  std::vector<int> uses_;
  std::vector<Element> elements_;
  std::map<int, std::vector<Term>> totals_;
  std::map<int, std::vector<int>> inner_;  // It lists the additions that each total replaces.
};

}  // namespace

std::vector<Value> vectorise(const std::vector<Value>& results) {
  Vectoriser vectoriser(results);
  std::vector<Value> rebuilt;
  rebuilt.reserve(results.size());
  for (const Value result : results) rebuilt.push_back(vectoriser.rebuilt(result.id));
  return rebuilt;
}

}  // namespace gpubayes::expr
