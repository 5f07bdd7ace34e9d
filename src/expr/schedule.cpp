// Each node gets a level, and the nodes of one level and length make one loop. A value stays in a
// register within its loop. Anything else reads it from an array, at a later level.
#include <algorithm>
#include <limits>
#include <tuple>

#include "expr/program.h"

namespace gpubayes::expr {
namespace {

// Such a node is cheap, so it is read again wherever it is used.
bool is_read(Code code) {
  return code == Code::kConstant || code == Code::kControl || code == Code::kData ||
         code == Code::kState || code == Code::kLoad || code == Code::kGather;
}

bool is_reduction(Code code) { return code == Code::kSum || code == Code::kMax; }

// Such a node's value is always in an array, never in a register.
bool is_stored(Code code) { return is_reduction(code) || code == Code::kConcat; }

// Such a node takes its inputs from registers.
bool is_fused(Code code) { return code == Code::kOperation || is_stored(code); }

Instruction access(Code code, Array array, int start = 0, int input = 0) {
  return {code, 0, 0, {input, 0, 0}, array, start, 1, 0, 0, 0, 0};
}

// The interpreter takes about the same time for an instruction as for two terms of a sum.
double estimate_seconds(const Stage& stage) {
  constexpr double kInstructionSeconds = 0.5e-9;  // This is for one element of one chain.
  constexpr int kSetUpElements = 2;  // Starting a loop costs as much as this many elements.
  double steps = 0;
  for (const Instruction& step : stage.code) {
    const double terms = step.code == Code::kRowDot      ? step.columns
                         : step.code == Code::kColumnDot ? std::min(step.rows, kMaxTerms)
                         : step.code == Code::kSegment   ? step.array.length / stage.loop.length
                                                         : 0;
    steps += 1 + terms / 2;
  }
  return kInstructionSeconds * steps * (stage.loop.length + kSetUpElements);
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
    // A sum or a concatenation can be written straight to a state that nothing reads.
    for (const auto& [state, value] : assignments) {
      if (is_stored(value.node().code) && !needed[state.id]) arrays_[value.id] = array_of(state.id);
    }
    for (const int id : order) emit(id);
    assign(assignments);
  }

  Program finish() {
    Program program{{}, memory_};
    for (auto& [key, loop] : loops_) {
      const auto [level, sliced, length] = key;
      Stage stage = allocate_registers(std::move(loop.code), length,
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
  // This is a loop under construction. Its instructions' inputs are positions in its code.
  struct LoopCode {
    int level, length;
    std::vector<Instruction> code;
    std::map<int, int> positions;  // It maps nodes to their instructions.

    int add(const Instruction& step) {
      code.push_back(step);
      return static_cast<int>(code.size()) - 1;
    }
  };

  int slices(int length) const { return Loop{length, layout_.slice_length(length), 0, 0}.slices(); }

  LoopCode& loop_code(int level, int length, bool whole = false) {
    const auto key = std::make_tuple(level, !whole && slices(length) > 1, length);
    return loops_.try_emplace(key, LoopCode{level, length, {}, {}}).first->second;
  }

  // This is the first level at which the node's array can be read.
  int array_level(int id) const {
    const Node& node = nodes_[id];
    if (node.code == Code::kState) return 0;
    const bool two_steps = is_reduction(node.code) && slices(nodes_[node.inputs[0]].length) > 1;
    return levels_[id] + (two_steps ? 2 : 1);
  }

  // This is the first level at which a loop of that length can have the node in a register.
  int register_level(int id, int length) const {
    const Node& node = nodes_[id];
    const bool direct = is_read(node.code) || (!is_stored(node.code) && node.length == length);
    return direct ? levels_[id] : array_level(id);
  }

  int input_level(const Node& node, int input) const {
    if (!is_fused(node.code)) return array_level(input);
    return register_level(input,
                          node.code == Code::kOperation ? node.length : nodes_[input].length);
  }

  // Each node is first scheduled as soon as possible. Those that a loop computes are then delayed
  // until their first use, which spares them an array.
  void find_levels(const std::vector<int>& order, const std::vector<Value>& results) {
    for (const int id : order) {
      for (const int input : nodes_[id].inputs) {
        levels_[id] = std::max(levels_[id], input_level(nodes_[id], input));
      }
    }
    std::vector<int> latest(nodes_.size(), std::numeric_limits<int>::max());
    for (const Value result : results) latest[result.id] = levels_[result.id];
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
      const Code code = nodes_[*id].code;
      if (!is_read(code) && !is_stored(code)) levels_[*id] = latest[*id];
      for (const int input : nodes_[*id].inputs) {
        const int delay = input_level(nodes_[*id], input) - levels_[input];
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
      LoopCode& own_loop = loop_code(levels_[id], node.length);
      own_loop.add(access(Code::kStore, array, 0, operand(own_loop, id)));
    }
    return array;
  }

  // This returns the position in the loop's code of the instruction that gives the node's value.
  int operand(LoopCode& loop, int id) {
    if (loop.positions.count(id) != 0) return loop.positions[id];
    const Node& node = nodes_[id];
    const bool own = is_read(node.code) && node.code != Code::kState;
    return append(loop, id, own ? instruction(node, loop) : access(Code::kLoad, array_of(id)));
  }

  Instruction instruction(const Node& node, LoopCode& loop) {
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

  int append(LoopCode& loop, int id, Instruction step) {
    if (nodes_[id].length < loop.length) step.stride = 0;
    if (step.array.length > 0 && step.array.offset < states_) {
      // An element may be overwritten in the loop that reads it, but not while others may read it.
      const bool own = step.code == Code::kLoad && step.array.length == loop.length;
      int& level = writable_[step.array.offset];
      level = std::max(level, loop.level + (own ? 0 : 1));
    }
    return loop.positions[id] = loop.add(step);
  }

  void emit(int id) {
    const Node& node = nodes_[id];
    if (is_read(node.code)) return;
    if (!is_stored(node.code)) {
      LoopCode& own_loop = loop_code(levels_[id], node.length);
      append(own_loop, id, instruction(node, own_loop));
      return;
    }
    const Array array = array_of(id);
    int start = 0;
    for (const int input : node.inputs) {
      const int length = nodes_[input].length;
      LoopCode& loop = loop_code(register_level(input, length), length);
      const int value = operand(loop, input);
      if (node.code == Code::kConcat) {
        loop.add(access(Code::kStore, array, start, value));
        start += length;
      } else if (slices(length) == 1) {
        loop.add(access(node.code, array, 0, value));
      } else {
        const Array parts = allocate(slices(length));
        loop.add(access(node.code, parts, 0, value));
        LoopCode& rest = loop_code(loop.level + 1, parts.length, true);
        rest.add(access(node.code, array, 0, rest.add(access(Code::kLoad, parts))));
      }
    }
  }

  void assign(const std::vector<Assignment>& assignments) {
    std::vector<std::tuple<Array, LoopCode*, int>> stores;
    for (const auto& [state, value] : assignments) {
      const Array target = array_of(state.id);
      if (arrays_.count(value.id) != 0 && arrays_[value.id].offset == target.offset) continue;
      LoopCode& loop = loop_code(register_level(value.id, target.length), target.length);
      stores.emplace_back(target, &loop, operand(loop, value.id));
    }
    for (auto [target, loop, value] : stores) {
      if (writable_[target.offset] > loop->level) {
        const Array temporary = allocate(target.length);
        loop->add(access(Code::kStore, temporary, 0, value));
        loop = &loop_code(writable_[target.offset], target.length);
        value = loop->add(access(Code::kLoad, temporary));
      }
      loop->add(access(Code::kStore, target, 0, value));
    }
  }

  const std::vector<Node>& nodes_;
  Layout layout_;
  std::vector<int> levels_;
  Index states_, memory_;
  std::map<int, Array> arrays_;
  std::map<Index, int> writable_;  // It has the first level that may write each state.
  // The key is a loop's level, whether it is sliced, and its length.
  std::map<std::tuple<int, bool, int>, LoopCode> loops_;
};

}  // namespace

Program schedule(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout) {
  return Scheduler(graph, assignments, layout).finish();
}

}  // namespace gpubayes::expr
