// A loop over data whose turns work on a few values each, such as a mixture's components, gives
// many short vectors. As scalars, vectorise() can merge them across the turns.
#include "graph/graph.h"
#include "kernels/graph_operations.h"

namespace gpubayes::graph {
namespace {

constexpr int kLongestShort = 32, kLeastShortNodes = 400;

bool is_short(const Node& node) { return node.length > 1 && node.length <= kLongestShort; }

class Splitter {
 public:
  explicit Splitter(Graph& graph) : graph_(graph), parts_(graph.nodes().size()) {}

  void rebuild(int id) {
    Node node = graph_.nodes()[id];
    if (node.length <= kLongestShort) parts_[id] = elements(node);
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

  // None if the node must stay whole.
  std::vector<Value> elements(const Node& node) {
    std::vector<Value> parts;
    if (node.code == Code::kData) {
      for (int i = 0; i < node.length; ++i) {
        parts.push_back(graph_.constant(graph_.data()[node.table + i]));
      }
    } else if (node.code == Code::kOperation) {
      for (int i = 0; i < node.length; ++i) {
        std::vector<Value> operands;
        operands.reserve(node.inputs.size());
        for (const int input : node.inputs) operands.push_back(element(input, i));
        parts.push_back(graph_.apply(kOperations[node.operation].name, operands));
      }
    } else if (node.code == Code::kLoad || node.code == Code::kGather) {
      for (const int i : graph_.positions(node)) parts.push_back(element(node.inputs[0], i));
    } else if (node.code == Code::kConcat) {
      for (const int input : node.inputs) {
        for (int i = 0; i < length(input); ++i) parts.push_back(element(input, i));
      }
    } else if ((node.code == Code::kSum || node.code == Code::kMax) &&
               length(node.inputs[0]) <= kLongestShort) {
      Value total = element(node.inputs[0], 0);
      for (int i = 1; i < length(node.inputs[0]); ++i) {
        total = call(node.code == Code::kSum ? "+" : "pmax", total, element(node.inputs[0], i));
      }
      parts.push_back(total);
    }
    return parts;
  }

  Graph& graph_;
  std::vector<std::vector<Value>> parts_;  // each element, or only the whole
};

}  // namespace

std::vector<Value> split_short_vectors(std::vector<Value> results) {
  Graph& graph = *results[0].graph;
  const std::vector<bool> needed = needed_for(graph, results);
  const int count = static_cast<int>(needed.size());
  int short_nodes = 0;
  for (int id = 0; id < count; ++id) short_nodes += needed[id] && is_short(graph.nodes()[id]);
  if (short_nodes < kLeastShortNodes) return results;
  Splitter splitter(graph);
  for (int id = 0; id < count; ++id) {
    if (needed[id]) splitter.rebuild(id);
  }
  for (Value& result : results) result = splitter.whole(result.id);
  return results;
}

}  // namespace gpubayes::graph
