// The scheduler writes each node's instructions into the loop of its level and length.
#include <algorithm>
#include <tuple>

#include "expr/levels.h"
#include "expr/ode/node.h"
#include "expr/recurrence.h"

namespace gpubayes::expr {
namespace {

Instruction access(Code code, Array array, int start = 0, int input = 0) {
  return {code, 0, 0, {input, 0, 0}, array, start, 1, 0, 0, 0, 0};
}

class Scheduler {
 public:
  // `order` lists the nodes that the results need.
  Scheduler(const Graph& graph, const std::vector<int>& order, const std::vector<int>& results,
            const std::vector<Assignment>& assignments, Layout layout)
      : graph_(graph),
        nodes_(graph.nodes()),
        layout_(layout),
        levels_(graph, order, results, layout),
        states_(graph.state_size()),
        memory_(states_) {
    // A sum or a concatenation can be written straight to a state that nothing reads.
    for (const auto& [state, value] : assignments) {
      if (levels_.is_stored(value.id) && levels_.is_fused(value.id) &&
          !std::binary_search(order.begin(), order.end(), state.id)) {
        arrays_[value.id] = array_of(state.id);
      }
    }
    for (const int id : order) {
      if (nodes_[id].code == Code::kOde) solutions_[nodes_[id].table] = id;
    }
    for (const int id : order) emit(assignments[0].value.graph->at(id));
    assign(assignments);
  }

  Program finish() {
    Program program{{}, memory_};
    int scope = kNoScope;
    std::size_t first = 0;  // It is the first stage of the present recurrence.
    for (auto& [key, loop] : loops_) {
      const int slice_length = key.sliced ? layout_.slice_length(key.length) : key.length;
      if (key.sliced || program.passes.empty() || program.passes.back().slices() > 1 ||
          program.passes.back().problem) {
        program.passes.emplace_back();
      }
      Pass& pass = program.passes.back();
      pass.stages.push_back(allocate_registers(std::move(loop.code), key.length, slice_length));
      const int steps = key.scope == kNoScope ? 1 : nodes_[key.scope].rows;
      pass.seconds += steps * estimate_seconds(pass.stages.back());
      if (pass.first().code == Code::kOde) {
        pass.problem = graph_.problem(pass.first().table);
        pass.seconds = pass.problem->seconds(pass.first());
      }
      if (key.scope == kNoScope || key.scope != scope) first = pass.stages.size() - 1;
      pass.stages[first].repeat = {static_cast<int>(pass.stages.size() - first), steps};
      scope = key.scope;
    }
    return program;
  }

 private:
  // Loops run in the order of their keys. A level's recurrences come last, since its other loops
  // may store their initial values. A matrix node or a kOde is the `owner` of a loop.
  struct LoopKey {
    int level;
    bool sliced;
    int scope, inner_level, length, owner;

    auto fields() const { return std::tie(level, scope, sliced, inner_level, length, owner); }
    bool operator<(const LoopKey& other) const { return fields() < other.fields(); }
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

  LoopCode& loop_code(LoopKey key) {
    return loops_.try_emplace(key, LoopCode{key.level, key.length, key.scope, {}, {}})
        .first->second;
  }

  LoopCode& loop_code(int level, int length, int scope = kNoScope, int owner = 0) {
    if (scope != kNoScope) {
      const int outer_level = levels_.of(levels_.recurrence(scope).end);
      return loop_code({outer_level, false, scope, level, length, owner});
    }
    return loop_code({level, levels_.slices(length, scope) > 1, scope, 0, length, owner});
  }

  Array allocate(int length) {
    memory_ += length;
    return {memory_ - length, length};
  }

  // This is the instruction that loads a carry in its body.
  Instruction carry_access(int id) {
    const Node& node = nodes_[id];
    const Levels::Recurrence& recurrence = levels_.recurrence(node.scope);
    const bool kept = recurrence.histories.count(static_cast<int>(node.table)) != 0;
    if (carries_.count(id) == 0) {
      carries_[id] = allocate((kept ? nodes_[node.scope].rows + 1 : 2) * node.length);
    }
    const std::vector<int>& ends = nodes_[recurrence.end].inputs;
    const bool changes = ends[ends.size() / 2 + 1 + node.table] != id;
    Instruction step = access(Code::kLoad, carries_[id]);
    step.step_stride = kept || changes ? node.length : 0;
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
    if (node.code == Code::kOde && solutions_[node.table] != id)
      return array_of(solutions_[node.table]);
    if (arrays_.count(id) != 0) return arrays_[id];
    const Array array = arrays_[id] = allocate(node.length + matrix_scratch(node.code, node.rows));
    if (!levels_.is_stored(id)) {
      LoopCode& own_loop = loop_code(levels_.of(id), node.length, node.scope);
      own_loop.add(access(Code::kStore, array, 0, operand(own_loop, id)));
    }
    return array;
  }

  // This returns the position in the loop's code of the instruction that gives the node's value.
  int operand(LoopCode& loop, int id) {
    if (loop.positions.count(id) != 0) return loop.positions[id];
    const Node& node = nodes_[id];
    const bool own = levels_.is_read(id) && node.code != Code::kState;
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
      LoopCode& before = loop_code(levels_.register_level(initial, length), length);
      before.add(access(Code::kStore, store.array, 0, operand(before, initial)));
      if (store.step_stride == 0) continue;
      const Value next = body.nexts[j];
      const int level = next.node().scope == kNoScope ? 0 : levels_.register_level(next.id, length);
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
    if (levels_.is_read(id) || node.code == Code::kRecurrence) return;
    if (node.code == Code::kEnd) return emit_carries(body_of(whole));
    if (node.code == Code::kOde && solutions_[node.table] != id) return;
    if (is_matrix(node.code) || node.code == Code::kOde) {
      LoopCode& own_loop = node.code == Code::kOde
                               ? loop_code({levels_.of(id), true, kNoScope, 0, 1, id})
                               : loop_code(levels_.of(id), 1, node.scope, id);
      Instruction step = instruction(id, own_loop);
      step.target = array_of(id);
      append(own_loop, id, step);
      return;
    }
    if (!levels_.is_stored(id)) {
      LoopCode& own_loop = loop_code(levels_.of(id), node.length, node.scope);
      append(own_loop, id, instruction(id, own_loop));
      return;
    }
    const Array array = array_of(id);
    int start = 0;
    for (const int input : node.inputs) {
      const int length = nodes_[input].length;
      const int level =
          nodes_[input].scope == node.scope ? levels_.register_level(input, length) : 0;
      LoopCode& loop = loop_code(level, length, node.scope);
      const int value = operand(loop, input);
      if (node.code == Code::kConcat) {
        loop.add(access(Code::kStore, array, start, value));
        start += length;
        continue;
      }
      Instruction sum =
          access(node.code == Code::kSegment ? Code::kSegmentSum : node.code, array, 0, value);
      sum.table = node.table;
      sum.columns = node.columns;
      if (const int slices = levels_.slices(length, node.scope); slices > 1 && node.length == 1) {
        sum.array = allocate(slices);
        LoopCode& rest = loop_code({loop.level + 1, false, kNoScope, 0, slices, 0});
        rest.add(access(node.code, array, 0, rest.add(access(Code::kLoad, sum.array))));
      }
      loop.add(sum);
    }
  }

  void assign(const std::vector<Assignment>& assignments) {
    std::vector<std::tuple<Array, LoopCode*, int>> stores;
    for (const auto& [state, value] : assignments) {
      const Array target = array_of(state.id);
      if (arrays_.count(value.id) != 0 && arrays_[value.id].offset == target.offset) continue;
      LoopCode& loop = loop_code(levels_.register_level(value.id, target.length), target.length);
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

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  Layout layout_;
  Levels levels_;
  Index states_, memory_;
  std::map<int, Array> arrays_, carries_;
  std::map<Index, int> writable_;  // It has the first level that may write each state.
  // It has each problem's last node. If that has sensitivities, its values serve the other too.
  std::map<Index, int> solutions_;
  std::map<LoopKey, LoopCode> loops_;
};

}  // namespace

Program schedule(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout) {
  std::vector<Value> values;
  std::vector<int> results, order;
  for (const Assignment& assignment : assignments) {
    values.push_back(assignment.value);
    results.push_back(assignment.value.id);
  }
  const std::vector<bool> needed = needed_for(graph, values);
  for (int id = 0; id < static_cast<int>(needed.size()); ++id) {
    if (needed[id]) order.push_back(id);
  }
  return Scheduler(graph, order, results, assignments, layout).finish();
}

}  // namespace gpubayes::expr
