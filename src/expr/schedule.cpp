// Each node gets a level, and the nodes of one level and length make one loop. A value stays in a
// register within its loop. Anything else reads it from an array, at a later level.
#include <algorithm>
#include <limits>
#include <tuple>

#include "expr/program.h"

namespace gpubayes::graph {
namespace {

// These are read again wherever they are used.
bool is_read(Code code) {
  return code == Code::kConstant || code == Code::kControl || code == Code::kData ||
         code == Code::kState || code == Code::kLoad || code == Code::kGather;
}

bool is_reduction(Code code) { return code == Code::kSum || code == Code::kMax; }

// These are only ever in an array.
bool is_stored(Code code) { return is_reduction(code) || code == Code::kConcat; }

// These take their inputs from registers.
bool is_fused(Code code) { return code == Code::kOperation || is_stored(code); }

Instruction access(Code code, Array array, int start = 0, int input = 0) {
  return {code, 0, 0, {input, 0, 0}, array, start, 1, 0, 0, 0, 0};
}

// About a nanosecond for each term or step of each element.
double estimate_seconds(const Stage& stage) {
  double steps = 0;
  for (const Instruction& step : stage.code) {
    const double terms = step.code == Code::kRowDot      ? step.columns
                         : step.code == Code::kColumnDot ? std::min(step.rows, kLongestSum)
                         : step.code == Code::kSegment   ? step.array.length / stage.loop.length
                                                         : 0;
    steps += 1 + terms / 2;
  }
  return 0.5e-9 * steps * (stage.loop.length + 2);
}

class Scheduler {
 public:
  Scheduler(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout)
      : nodes_(graph.nodes()),
        layout_(layout),
        levels_(nodes_.size()),
        states_(graph.state_size()),
        memory_(states_) {
    std::vector<Value> results;
    results.reserve(assignments.size());
    for (const Assignment& assignment : assignments) results.push_back(assignment.value);
    const std::vector<bool> needed = needed_for(graph, results);
    std::vector<int> order;
    for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
      if (needed[id]) order.push_back(id);
    }
    find_levels(order, results);
    // Pieces can go straight to a state that nothing reads.
    for (const auto& [state, value] : assignments) {
      if (is_stored(value.node().code) && !needed[state.id]) arrays_[value.id] = array_of(state.id);
    }
    for (const int id : order) emit(id);
    assign(assignments);
  }

  Program finish() {
    Program program{{}, memory_};
    for (auto& [key, draft] : drafts_) {
      const auto [level, sliced, length] = key;
      Stage stage = allocate_registers(std::move(draft.code), length,
                                       sliced ? layout_.slice_length(length) : length);
      if (sliced || program.passes.empty() || program.passes.back().slices() > 1) {
        program.passes.emplace_back();
      }
      program.passes.back().seconds += estimate_seconds(stage);
      program.passes.back().stages.push_back(std::move(stage));
    }
    return program;
  }

 private:
  struct Draft {
    int level, length;
    std::vector<Instruction> code;
    std::map<int, int> places;  // of nodes in the code

    int add(const Instruction& step) {
      code.push_back(step);
      return static_cast<int>(code.size()) - 1;
    }
  };

  int slices(int length) const { return Loop{length, layout_.slice_length(length), 0, 0}.slices(); }

  Draft& draft(int level, int length, bool whole = false) {
    const auto key = std::make_tuple(level, !whole && slices(length) > 1, length);
    return drafts_.try_emplace(key, Draft{level, length, {}, {}}).first->second;
  }

  // The first level at which the node's array can be read.
  int stored(int id) const {
    const Node& node = nodes_[id];
    if (node.code == Code::kState) return 0;
    const bool two_steps = is_reduction(node.code) && slices(nodes_[node.inputs[0]].length) > 1;
    return levels_[id] + (two_steps ? 2 : 1);
  }

  // The first at which a loop of that length can have it in a register.
  int usable(int id, int length) const {
    const Node& node = nodes_[id];
    const bool direct = is_read(node.code) || (!is_stored(node.code) && node.length == length);
    return direct ? levels_[id] : stored(id);
  }

  int waits_for(const Node& node, int input) const {
    if (!is_fused(node.code)) return stored(input);
    return usable(input, node.code == Code::kOperation ? node.length : nodes_[input].length);
  }

  // Every node comes as early as it can. Then those that a loop computes move up to their first
  // use, which spares them an array.
  void find_levels(const std::vector<int>& order, const std::vector<Value>& results) {
    for (const int id : order) {
      for (const int input : nodes_[id].inputs) {
        levels_[id] = std::max(levels_[id], waits_for(nodes_[id], input));
      }
    }
    std::vector<int> latest(nodes_.size(), std::numeric_limits<int>::max());
    for (const Value result : results) latest[result.id] = levels_[result.id];
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
      const Code code = nodes_[*id].code;
      if (!is_read(code) && !is_stored(code)) levels_[*id] = latest[*id];
      for (const int input : nodes_[*id].inputs) {
        const int delay = waits_for(nodes_[*id], input) - levels_[input];
        latest[input] = std::min(latest[input], levels_[*id] - delay);
      }
    }
  }

  Array allocate(int length) {
    memory_ += length;
    return {memory_ - length, length};
  }

  Array array_of(int id) {
    const Node& node = nodes_[id];
    if (node.code == Code::kState) return {node.table, node.length};
    if (arrays_.count(id) != 0) return arrays_[id];
    const Array array = arrays_[id] = allocate(node.length);
    if (!is_stored(node.code)) {
      Draft& home = draft(levels_[id], node.length);
      home.add(access(Code::kStore, array, 0, operand(home, id)));
    }
    return array;
  }

  // The place of the node's value in the loop's code.
  int operand(Draft& loop, int id) {
    if (loop.places.count(id) != 0) return loop.places[id];
    const Node& node = nodes_[id];
    const bool own = is_read(node.code) && node.code != Code::kState;
    return place(loop, id, own ? instruction(node, loop) : access(Code::kLoad, array_of(id)));
  }

  Instruction instruction(const Node& node, Draft& loop) {
    Instruction step{node.code, node.operation, 0,         {},           {},        0,
                     1,         node.table,     node.rows, node.columns, node.value};
    if (node.code == Code::kLoad) step.start = static_cast<int>(node.table);
    if (node.code == Code::kOperation) {
      for (std::size_t k = 0; k < node.inputs.size(); ++k) {
        step.inputs[k] = operand(loop, node.inputs[k]);
      }
    } else if (!node.inputs.empty()) {
      step.array = array_of(node.inputs[0]);
    }
    return step;
  }

  int place(Draft& loop, int id, Instruction step) {
    if (nodes_[id].length < loop.length) step.stride = 0;
    if (step.array.length > 0 && step.array.offset < states_) {
      // An element may be overwritten in the loop that reads it, but not while others may read it.
      const bool own = step.code == Code::kLoad && step.array.length == loop.length;
      int& level = writable_[step.array.offset];
      level = std::max(level, loop.level + (own ? 0 : 1));
    }
    return loop.places[id] = loop.add(step);
  }

  void emit(int id) {
    const Node& node = nodes_[id];
    if (is_read(node.code)) return;
    if (!is_stored(node.code)) {
      Draft& home = draft(levels_[id], node.length);
      place(home, id, instruction(node, home));
      return;
    }
    const Array array = array_of(id);
    int start = 0;
    for (const int input : node.inputs) {
      const int length = nodes_[input].length;
      Draft& loop = draft(usable(input, length), length);
      const int value = operand(loop, input);
      if (node.code == Code::kConcat) {
        loop.add(access(Code::kStore, array, start, value));
        start += length;
      } else if (slices(length) == 1) {
        loop.add(access(node.code, array, 0, value));
      } else {
        const Array parts = allocate(slices(length));
        loop.add(access(node.code, parts, 0, value));
        Draft& rest = draft(loop.level + 1, parts.length, true);
        rest.add(access(node.code, array, 0, rest.add(access(Code::kLoad, parts))));
      }
    }
  }

  void assign(const std::vector<Assignment>& assignments) {
    std::vector<std::tuple<Array, Draft*, int>> stores;
    for (const auto& [state, value] : assignments) {
      const Array target = array_of(state.id);
      if (arrays_.count(value.id) != 0 && arrays_[value.id].offset == target.offset) continue;
      Draft& loop = draft(usable(value.id, target.length), target.length);
      stores.emplace_back(target, &loop, operand(loop, value.id));
    }
    for (auto [target, loop, value] : stores) {
      if (writable_[target.offset] > loop->level) {
        const Array waiting = allocate(target.length);
        loop->add(access(Code::kStore, waiting, 0, value));
        loop = &draft(writable_[target.offset], target.length);
        value = loop->add(access(Code::kLoad, waiting));
      }
      loop->add(access(Code::kStore, target, 0, value));
    }
  }

  const std::vector<Node>& nodes_;
  Layout layout_;
  std::vector<int> levels_;
  Index states_, memory_;
  std::map<int, Array> arrays_;
  std::map<Index, int> writable_;  // the first level at which each state may be written
  std::map<std::tuple<int, bool, int>, Draft> drafts_;  // by level, whether sliced, and length
};

}  // namespace

Program schedule(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout) {
  return Scheduler(graph, assignments, layout).finish();
}

}  // namespace gpubayes::graph
