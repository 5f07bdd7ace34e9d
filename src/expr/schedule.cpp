// Each node gets a level, and the nodes of one level and length make one loop. A value stays in a
// register within its loop. Anything else reads it from an array, at a later level.
//
// A recurrence has the level of its end, and the nodes of its body have levels of their own in it.
#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include "expr/program.h"
#include "expr/recurrence.h"

namespace gpubayes::expr {
namespace {

// Such a node is cheap, so it is read again wherever it is used.
bool is_read(Code code) {
  return code == Code::kConstant || code == Code::kControl || code == Code::kData ||
         code == Code::kState || code == Code::kLoad || code == Code::kGather ||
         code == Code::kCarry || code == Code::kStep || code == Code::kLast ||
         code == Code::kHistory;
}

bool is_reduction(Code code) { return code == Code::kSum || code == Code::kMax; }

// Such a node's value is always in an array, never in a register.
bool is_stored(Code code) {
  return is_reduction(code) || code == Code::kConcat || is_matrix(code) || code == Code::kEnd;
}

// Such a node takes its inputs from registers.
bool is_fused(Code code) {
  return code == Code::kOperation || is_reduction(code) || code == Code::kConcat;
}

Instruction access(Code code, Array array, int start = 0, int input = 0) {
  return {code, 0, 0, {input, 0, 0}, array, start, 1, 0, 0, 0, 0};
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
    find_recurrences(order, results);
    find_levels(order, results);
    // A sum or a concatenation can be written straight to a state that nothing reads.
    for (const auto& [state, value] : assignments) {
      const Code code = value.node().code;
      if (is_stored(code) && is_fused(code) && !needed[state.id]) {
        arrays_[value.id] = array_of(state.id);
      }
    }
    for (const int id : order) emit(results[0].graph->at(id));
    assign(assignments);
  }

  Program finish() {
    Program program{{}, memory_};
    int scope = kNoScope;
    std::size_t first = 0;  // It is the first stage of the present recurrence.
    for (auto& [key, loop] : loops_) {
      const int slice_length = key.sliced ? layout_.slice_length(key.length) : key.length;
      if (key.sliced || program.passes.empty() || program.passes.back().slices() > 1) {
        program.passes.emplace_back();
      }
      Pass& pass = program.passes.back();
      pass.stages.push_back(allocate_registers(std::move(loop.code), key.length, slice_length));
      const int steps = key.scope == kNoScope ? 1 : nodes_[key.scope].rows;
      pass.seconds += steps * estimate_seconds(pass.stages.back());
      if (key.scope == kNoScope || key.scope != scope) first = pass.stages.size() - 1;
      pass.stages[first].repeat = {static_cast<int>(pass.stages.size() - first), steps};
      scope = key.scope;
    }
    return program;
  }

 private:
  // Loops run in the order of their keys. A matrix node has a loop of its own.
  struct LoopKey {
    int level;
    bool sliced;
    int scope, inner_level, length, matrix;

    auto fields() const { return std::tie(level, sliced, scope, inner_level, length, matrix); }
    bool operator<(const LoopKey& other) const { return fields() < other.fields(); }
  };

  struct Recurrence {
    int end;
    std::vector<int> inputs;  // Its body uses these nodes from outside.
    std::set<int> histories;  // The carries with these numbers keep all their values.
  };

  // This is a loop under construction. Its instructions' inputs are positions in its code.
  struct LoopCode {
    int level, length, scope;
    std::vector<Instruction> code;
    std::map<int, int> positions;  // It maps nodes to their instructions.

    int add(const Instruction& step) {
      code.push_back(step);
      return static_cast<int>(code.size()) - 1;
    }
  };

  int slices(int length, int scope) const {
    return scope != kNoScope ? 1 : Loop{length, layout_.slice_length(length), 0, 0}.slices();
  }

  LoopCode& loop_code(LoopKey key) {
    return loops_.try_emplace(key, LoopCode{key.level, key.length, key.scope, {}, {}})
        .first->second;
  }

  LoopCode& loop_code(int level, int length, int scope = kNoScope, int matrix = 0) {
    if (scope == kNoScope)
      return loop_code({level, slices(length, scope) > 1, scope, 0, length, matrix});
    return loop_code({levels_[recurrences_.at(scope).end], false, scope, level, length, matrix});
  }

  // This is the first level at which the node's array can be read.
  int array_level(int id) const {
    const Node& node = nodes_[id];
    if (node.code == Code::kState) return 0;
    const bool two_steps =
        is_reduction(node.code) && slices(nodes_[node.inputs[0]].length, node.scope) > 1;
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

  // This also adds each body's next values to the `results`.
  void find_recurrences(const std::vector<int>& order, std::vector<Value>& results) {
    for (const int id : order) {
      const Node& node = nodes_[id];
      if (node.code == Code::kHistory) {
        recurrences_[nodes_[node.inputs[0]].inputs[0]].histories.insert(
            static_cast<int>(node.table));
      }
      const int scope = node.code == Code::kEnd ? node.inputs[0] : node.scope;
      if (scope == kNoScope) continue;
      if (node.code == Code::kEnd) recurrences_[scope].end = id;
      for (const int input : node.inputs) {
        if (nodes_[input].scope == kNoScope) {
          recurrences_[scope].inputs.push_back(input);
        } else if (node.code == Code::kEnd) {
          results.push_back(results[0].graph->at(input));
        }
      }
    }
  }

  // This visits the nodes that must come before that one, among those of its scope.
  template <class Visit>
  void each_earlier(int id, Visit visit) const {
    const Node& node = nodes_[id];
    const bool is_end = node.code == Code::kEnd;
    for (const int input : is_end ? recurrences_.at(node.inputs[0]).inputs : node.inputs) {
      if (nodes_[input].scope == node.scope && input != node.scope) visit(input);
    }
  }

  // Each node is first scheduled as soon as possible. Those that a loop computes are then delayed
  // until their first use, which spares them an array.
  void find_levels(const std::vector<int>& order, const std::vector<Value>& results) {
    for (const int id : order) {
      each_earlier(id, [&](int input) {
        levels_[id] = std::max(levels_[id], input_level(nodes_[id], input));
      });
    }
    std::vector<int> latest(nodes_.size(), std::numeric_limits<int>::max());
    for (const Value result : results) latest[result.id] = levels_[result.id];
    for (auto id = order.rbegin(); id != order.rend(); ++id) {
      const Code code = nodes_[*id].code;
      if (!is_read(code) && !is_stored(code)) levels_[*id] = latest[*id];
      each_earlier(*id, [&](int input) {
        const int delay = input_level(nodes_[*id], input) - levels_[input];
        latest[input] = std::min(latest[input], levels_[*id] - delay);
      });
    }
  }

  Array allocate(int length) {
    memory_ += length;
    return {memory_ - length, length};
  }

  // This is the instruction that loads a carry in its body.
  Instruction carry_access(int id) {
    const Node& node = nodes_[id];
    const bool kept = recurrences_[node.scope].histories.count(static_cast<int>(node.table)) != 0;
    if (carries_.count(id) == 0) {
      carries_[id] = allocate((kept ? nodes_[node.scope].rows + 1 : 2) * node.length);
    }
    Instruction step = access(Code::kLoad, carries_[id]);
    step.step_stride = node.length;
    step.step_mask = kept ? -1 : 1;
    return step;
  }

  int carry_of(const Node& result) const {
    return nodes_[result.inputs[0]].inputs[1 + result.table];
  }

  Array array_of(int id) {
    const Node& node = nodes_[id];
    if (node.code == Code::kState) return {node.table, node.length};
    if (node.code == Code::kHistory) return carry_access(carry_of(node)).array;
    if (arrays_.count(id) != 0) return arrays_[id];
    const Array array = arrays_[id] = allocate(node.length + matrix_scratch(node.code, node.rows));
    if (!is_stored(node.code)) {
      LoopCode& own_loop = loop_code(levels_[id], node.length, node.scope);
      own_loop.add(access(Code::kStore, array, 0, operand(own_loop, id)));
    }
    return array;
  }

  // This returns the position in the loop's code of the instruction that gives the node's value.
  int operand(LoopCode& loop, int id) {
    if (loop.positions.count(id) != 0) return loop.positions[id];
    const Node& node = nodes_[id];
    const bool own = is_read(node.code) && node.code != Code::kState;
    return append(loop, id, own ? instruction(id, loop) : access(Code::kLoad, array_of(id)));
  }

  // This loads one of a recurrence's own nodes.
  Instruction recurrence_access(int id) {
    const Node& node = nodes_[id];
    if (node.code == Code::kCarry) return carry_access(id);
    if (node.code != Code::kStep) {
      const Instruction carried = carry_access(carry_of(node));
      const int steps = nodes_[nodes_[carry_of(node)].scope].rows;
      return access(Code::kLoad, carried.array,
                    node.code == Code::kLast ? carried.start_at(steps) : 0);
    }
    const Node& source = nodes_[node.inputs[1]];
    const bool is_data = source.code == Code::kData;
    Instruction step =
        access(is_data ? Code::kData : Code::kLoad, is_data ? Array{} : array_of(node.inputs[1]),
               static_cast<int>(node.table));
    step.table = source.table;
    step.step_stride = node.rows;
    return step;
  }

  Instruction instruction(int id, LoopCode& loop) {
    const Node& node = nodes_[id];
    if (node.code > Code::kRecurrence) return recurrence_access(id);
    Instruction step{node.code, node.operation, 0,         {},           {},        0,
                     1,         node.table,     node.rows, node.columns, node.value};
    if (node.code == Code::kLoad) step.start = static_cast<int>(node.table);
    if (node.code == Code::kOperation) {
      for (std::size_t k = 0; k < node.inputs.size(); ++k) {
        step.inputs[k] = operand(loop, node.inputs[k]);
      }
    } else if (!node.inputs.empty()) {
      step.array = array_of(node.inputs[0]);
      if (node.inputs.size() > 1) step.second = array_of(node.inputs[1]);
    }
    return step;
  }

  int append(LoopCode& loop, int id, Instruction step) {
    const bool invariant = nodes_[id].length == 1 && nodes_[id].scope != loop.scope;
    if (nodes_[id].length < loop.length || invariant) step.stride = 0;
    for (const Array array : {step.array, step.second}) {
      if (array.length == 0 || array.offset >= states_) continue;
      // An element may be overwritten in the loop that reads it, but not while others may read it.
      const bool own =
          step.code == Code::kLoad && array.length == loop.length && loop.scope == kNoScope;
      int& level = writable_[array.offset];
      level = std::max(level, loop.level + (own ? 0 : 1));
    }
    return loop.positions[id] = loop.add(step);
  }

  // All the next values are computed before any is stored.
  void emit_carries(const Body& body) {
    std::vector<std::pair<LoopCode*, Instruction>> stores;
    for (std::size_t j = 0; j < body.carries.size(); ++j) {
      const int length = body.carries[j].length(), initial = body.carries[j].node().inputs[1];
      Instruction store = carry_access(body.carries[j].id);
      LoopCode& before = loop_code(register_level(initial, length), length);
      before.add(access(Code::kStore, store.array, 0, operand(before, initial)));
      const Value next = body.nexts[j];
      const int level = next.node().scope == kNoScope ? 0 : register_level(next.id, length);
      LoopCode& loop = loop_code(level, length, body.start.id);
      store.code = Code::kStore;
      store.inputs[0] = operand(loop, next.id);
      stores.emplace_back(&loop, store);
    }
    for (const auto& [loop, store] : stores) loop->add(store);
  }

  void emit(Value whole) {
    const int id = whole.id;
    const Node& node = nodes_[id];
    if (is_read(node.code) || node.code == Code::kRecurrence) return;
    if (node.code == Code::kEnd) return emit_carries(body_of(whole));
    if (is_matrix(node.code)) {
      LoopCode& own_loop = loop_code(levels_[id], 1, node.scope, id);
      Instruction step = instruction(id, own_loop);
      step.target = array_of(id);
      append(own_loop, id, step);
      return;
    }
    if (!is_stored(node.code)) {
      LoopCode& own_loop = loop_code(levels_[id], node.length, node.scope);
      append(own_loop, id, instruction(id, own_loop));
      return;
    }
    const Array array = array_of(id);
    int start = 0;
    for (const int input : node.inputs) {
      const int length = nodes_[input].length;
      const int level = nodes_[input].scope == node.scope ? register_level(input, length) : 0;
      LoopCode& loop = loop_code(level, length, node.scope);
      const int value = operand(loop, input);
      if (node.code == Code::kConcat) {
        loop.add(access(Code::kStore, array, start, value));
        start += length;
      } else if (slices(length, node.scope) == 1) {
        loop.add(access(node.code, array, 0, value));
      } else {
        const Array parts = allocate(slices(length, kNoScope));
        loop.add(access(node.code, parts, 0, value));
        LoopCode& rest = loop_code({loop.level + 1, false, kNoScope, 0, parts.length, 0});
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
  std::map<int, Array> arrays_, carries_;
  std::map<int, Recurrence> recurrences_;  // The key is the start.
  std::map<Index, int> writable_;          // It has the first level that may write each state.
  std::map<LoopKey, LoopCode> loops_;
};

}  // namespace

Program schedule(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout) {
  return Scheduler(graph, assignments, layout).finish();
}

}  // namespace gpubayes::expr
