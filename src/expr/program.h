// A program is a graph's nodes, fused into loops.
#pragma once

#include <vector>

#include "expr/graph.h"

namespace gpubayes::expr {

// One thread group adds up the sums of this many slices quickly.
constexpr int kMaxSlices = 256;

// A layout says how a back end divides the chains into groups, and loops into slices.
struct Layout {
  int width, groups;
  int lanes;         // A slice's length is a multiple of this.
  int max_unsliced;  // A loop of up to this many elements is one slice.
  int max_slices;
  bool sums_segments_in_loops;  // It can run a kSegmentSum.

  int chains() const { return width * groups; }
  int slice_length(int length) const;
};

struct Stage {
  Loop loop;
  std::vector<Instruction> code;
  Repeat repeat{};

  // Such a stage is a whole body, of scalars. Its hoisted instructions serve all the steps.
  bool is_scalar_recurrence() const {
    return repeat.steps > 1 && repeat.stages == 1 && loop.length == 1;
  }
};

// A pass is one launch: one stage of several slices, or a sequence of stages of one slice each.
// A kOde instruction has a pass to itself.
struct Pass {
  std::vector<Stage> stages;
  double seconds = 0;                           // It is a rough time for one chain on one core.
  std::shared_ptr<const ode::Problem> problem;  // It is that instruction's, or null.

  const Instruction& first() const { return stages[0].code[0]; }
  int slices() const { return stages[0].loop.slices(); }
};

struct Program {
  std::vector<Pass> passes;
  Index memory = 0;  // It counts the elements of all arrays, including the graph's states.

  double seconds() const;
  Index instructions() const;
};

// All values are computed from the states as they were before the run.
struct Assignment {
  Value state, value;
};

Program schedule(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout);

// This is a rough time for one chain on one core.
double estimate_seconds(const Stage& stage);

// This turns code whose inputs are positions of earlier instructions into a stage with registers.
Stage allocate_registers(std::vector<Instruction> code, int length, int slice_length);

}  // namespace gpubayes::expr
