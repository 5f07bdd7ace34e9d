#include "expr/program.h"

#include <algorithm>

#include "base/parallel.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

bool accumulates(Code code) {
  return code == Code::kSum || code == Code::kMax || code == Code::kSegmentSum;
}

int count_inputs(const Instruction& step) {
  if (step.code == Code::kOperation) return kOperations[step.operation].arity;
  return step.code == Code::kStore || accumulates(step.code) ? 1 : 0;
}

bool is_invariant(const Instruction& step) {
  return step.code == Code::kConstant || step.code == Code::kControl ||
         ((step.code == Code::kLoad || step.code == Code::kData) && step.stride == 0);
}

}  // namespace

int Layout::slice_length(int length) const {
  return length <= max_unsliced ? length
                                : static_cast<int>(round_up(divide_up(length, max_slices), lanes));
}

double Program::seconds() const {
  double total = 0;
  for (const Pass& pass : passes) total += pass.seconds;
  return total;
}

Index Program::instructions() const {
  Index count = 0;
  for (const Pass& pass : passes) {
    for (const Stage& stage : pass.stages) count += static_cast<Index>(stage.code.size());
  }
  return count;
}

// The interpreter takes about the same time for an instruction as for two terms of a sum.
double estimate_seconds(const Stage& stage) {
  constexpr double kInstructionSeconds = 0.5e-9;  // This is for one element of one chain.
  constexpr int kSetUpElements = 2;  // Starting a loop costs as much as this many elements.
  double steps = 0;
  for (const Instruction& step : stage.code) {
    const double terms = step.code == Code::kRowDot      ? step.columns
                         : step.code == Code::kColumnDot ? std::min(step.rows, kMaxTerms)
                         : step.code == Code::kSegment ? 1.0 * step.array.length / stage.loop.length
                         : step.code == Code::kProduct ? static_cast<double>(step.table)
                                                       : 0;
    if (is_matrix(step.code)) {
      return kInstructionSeconds * matrix_operations(step.code, step.rows, step.columns) / 4;
    }
    steps += 1 + terms / 2;
  }
  return kInstructionSeconds * steps * (stage.loop.length + kSetUpElements);
}

// A register is free after its last use. Hoisted values and running sums have theirs throughout.
Stage allocate_registers(std::vector<Instruction> code, int length, int slice_length) {
  const int count = static_cast<int>(code.size());
  std::vector<int> last_use(count, -1), free;
  for (int i = 0; i < count; ++i) {
    for (int k = 0; k < count_inputs(code[i]); ++k) last_use[code[i].inputs[k]] = i;
  }
  Loop loop{length, slice_length, 0, 0};
  for (int i = 0; i < count; ++i) {
    Instruction& step = code[i];
    for (int k = 0; k < count_inputs(step); ++k) {
      const int source = step.inputs[k];
      step.inputs[k] = code[source].result;
      if (last_use[source] == i && !is_invariant(code[source])) free.push_back(step.inputs[k]);
      if (last_use[source] == i) last_use[source] = -1;
    }
    if (step.code == Code::kStore) continue;
    const bool lasting = is_invariant(step) || accumulates(step.code);
    if (lasting || free.empty()) {
      step.result = loop.registers++;
    } else {
      step.result = free.back();
      free.pop_back();
    }
  }
  loop.hoisted = static_cast<int>(std::stable_partition(code.begin(), code.end(), is_invariant) -
                                  code.begin());
  return {loop, std::move(code)};
}

}  // namespace gpubayes::expr
