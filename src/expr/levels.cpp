#include "expr/levels.h"

#include <algorithm>
#include <limits>

namespace gpubayes::expr {
namespace {

bool is_reduction(Code code) { return code == Code::kSum || code == Code::kMax; }

}  // namespace

// This visits the nodes that must come before that one, among those of its scope.
template <class Visit>
void Levels::each_earlier(int id, Visit visit) const {
  const Node& node = nodes_[id];
  const bool is_end = node.code == Code::kEnd;
  for (const int input : is_end ? recurrence(node.inputs[0]).inputs : node.inputs) {
    if (nodes_[input].scope == node.scope && input != node.scope) visit(input);
  }
}

// Each node is first scheduled as soon as possible. Those that a loop computes are then delayed
// until their first use, which spares them an array.
Levels::Levels(const Graph& graph, const std::vector<int>& order, std::vector<int> results,
               Layout layout)
    : nodes_(graph.nodes()), layout_(layout), levels_(nodes_.size()) {
  find_recurrences(order, results);
  if (layout.sums_segments_in_loops) choose_segment_sums(order);
  for (const int id : order) {
    each_earlier(id,
                 [&](int input) { levels_[id] = std::max(levels_[id], input_level(id, input)); });
  }
  std::vector<int> latest(nodes_.size(), std::numeric_limits<int>::max());
  for (const int id : results) latest[id] = levels_[id];
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    if (!is_read(*id) && !is_stored(*id)) levels_[*id] = latest[*id];
    each_earlier(*id, [&](int input) {
      const int delay = input_level(*id, input) - levels_[input];
      latest[input] = std::min(latest[input], levels_[*id] - delay);
    });
  }
}

// This also adds each body's next values to the `results`.
void Levels::find_recurrences(const std::vector<int>& order, std::vector<int>& results) {
  for (const int id : order) {
    const Node& node = nodes_[id];
    if (node.code == Code::kHistory) {
      recurrences_[nodes_[node.inputs[0]].inputs[0]].histories.insert(static_cast<int>(node.table));
    }
    const int scope = node.code == Code::kEnd ? node.inputs[0] : node.scope;
    if (scope == kNoScope) continue;
    if (node.code == Code::kEnd) recurrences_[scope].end = id;
    for (const int input : node.inputs) {
      if (nodes_[input].scope == kNoScope) {
        recurrences_[scope].inputs.push_back(input);
      } else if (node.code == Code::kEnd) {
        results.push_back(input);
      }
    }
  }
}

// A loop can follow only one order of segments, so each length takes the first that comes.
void Levels::choose_segment_sums(const std::vector<int>& order) {
  std::map<int, Index> tables;
  for (const int id : order) {
    const Node& node = nodes_[id];
    if (node.code != Code::kSegment || node.scope != kNoScope) continue;
    const Node& terms = nodes_[node.inputs[0]];
    if (terms.code == Code::kOperation && terms.length >= kManyTerms &&
        tables.try_emplace(terms.length, node.table).first->second == node.table) {
      segment_sums_.insert(id);
    }
  }
}

int Levels::slices(int length, int scope) const {
  return scope != kNoScope ? 1 : Loop{length, layout_.slice_length(length), 0, 0}.slices();
}

bool Levels::is_read(int id) const {
  const Code code = nodes_[id].code;
  return code == Code::kConstant || code == Code::kControl || code == Code::kData ||
         code == Code::kState || code == Code::kLoad || code == Code::kGather ||
         code == Code::kCarry || code == Code::kStep || code == Code::kLast ||
         code == Code::kHistory;
}

bool Levels::is_stored(int id) const {
  const Code code = nodes_[id].code;
  return (is_fused(id) && code != Code::kOperation) || is_matrix(code) || code == Code::kOde ||
         code == Code::kEnd;
}

bool Levels::is_fused(int id) const {
  const Code code = nodes_[id].code;
  return code == Code::kOperation || is_reduction(code) || code == Code::kConcat ||
         (code == Code::kSegment && segment_sums_.count(id) != 0);
}

// This is the first level at which the node's array can be read.
int Levels::array_level(int id) const {
  const Node& node = nodes_[id];
  if (node.code == Code::kState) return 0;
  const bool two_steps =
      is_reduction(node.code) && slices(nodes_[node.inputs[0]].length, node.scope) > 1;
  return levels_[id] + (two_steps ? 2 : 1);
}

int Levels::register_level(int id, int length) const {
  const bool direct = is_read(id) || (!is_stored(id) && nodes_[id].length == length);
  return direct ? levels_[id] : array_level(id);
}

int Levels::input_level(int id, int input) const {
  if (!is_fused(id)) return array_level(input);
  return register_level(input, nodes_[nodes_[id].code == Code::kOperation ? id : input].length);
}

}  // namespace gpubayes::expr
