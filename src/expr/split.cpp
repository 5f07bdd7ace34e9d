// A loop whose iterations work on a few values each, such as a mixture's components, gives many
// short vectors. Once they are split into scalars, vectorise() can merge them across iterations.
#include "expr/recurrence.h"
#include "expr/unroll.h"

namespace gpubayes::expr {
namespace {

// Splitting multiplies the nodes by their length, so it is tried only on many short vectors.
constexpr int kMaxShortLength = 32, kMinShortNodes = 16;

bool is_short(const Node& node) { return node.length > 1 && node.length <= kMaxShortLength; }

class Splitter {
 public:
  explicit Splitter(Graph& graph) : graph_(graph), parts_(graph.nodes().size()) {}

  void rebuild(int id) {
    Node node = graph_.nodes()[id];
    if (node.length <= kMaxShortLength) parts_[id] = elements(node);
    if (!parts_[id].empty()) return;
    for (int& input : node.inputs) input = whole(input).id;
    parts_[id] = {graph_.add(std::move(node))};
  }

  Value whole(int id) { return graph_.concatenate(parts_[id]); }

 private:
  int length(int id) const { return graph_.nodes()[id].length; }

  Value element(int id, int i) {
    if (length(id) == 1) return parts_[id][0];
    return parts_[id].size() > 1 ? parts_[id][i] : graph_.slice(parts_[id][0], i, 1);
  }

  // The result is empty if the node must stay whole.
  std::vector<Value> elements(const Node& node) {
    const bool reduces = node.code == Code::kSum || node.code == Code::kMax;
    const bool splits = reduces ? length(node.inputs[0]) <= kMaxShortLength
                                : node.code == Code::kData || node.code == Code::kOperation ||
                                      node.code == Code::kLoad || node.code == Code::kGather ||
                                      node.code == Code::kConcat;
    if (!splits) return {};
    return unroll(graph_, node, [&](int id, int i) { return element(id, i); });
  }

  Graph& graph_;
  std::vector<std::vector<Value>> parts_;  // A node has one for each element, or one in all.
};

std::vector<Value> split(std::vector<Value> results) {
  Graph& graph = *results[0].graph;
  const std::vector<bool> needed = needed_for(graph, results);
  Splitter splitter(graph);
  for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
    if (needed[id]) splitter.rebuild(id);
  }
  for (Value& result : results) result = splitter.whole(result.id);
  return results;
}

template <class Test>
int count_needed(const std::vector<Value>& results, Test test) {
  const Graph& graph = *results[0].graph;
  const std::vector<bool> needed = needed_for(graph, results);
  int count = 0;
  for (std::size_t id = 0; id < needed.size(); ++id) count += needed[id] && test(graph.nodes()[id]);
  return count;
}

std::vector<Value> merge_iterations(const std::vector<Value>& results) {
  std::vector<Value> whole = vectorise(results);
  if (count_needed(results, is_short) < kMinShortNodes) return whole;
  std::vector<Value> from_scalars = vectorise(split(results));
  const auto any = [](const Node& /*node*/) { return true; };
  return 2 * count_needed(from_scalars, any) < count_needed(whole, any) ? from_scalars : whole;
}

}  // namespace

std::vector<Value> merge_loops(const std::vector<Value>& results) {
  return optimise_recurrences(merge_iterations(results));
}

}  // namespace gpubayes::expr
