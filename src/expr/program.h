// Fusing a graph's nodes into loops.
#pragma once

#include <vector>

#include "expr/graph.h"

namespace gpubayes::graph {

// How a device divides the work.
struct Layout {
  int width, groups;
  int lanes;          // a slice's length is a multiple of this
  int longest_whole;  // a loop of up to this many elements is one slice

  int chains() const { return width * groups; }
  int slice_length(int length) const;
};

struct Stage {
  Loop loop;
  std::vector<Instruction> code;
};

// One stage of several slices, or stages of one slice that a group does in turn.
struct Pass {
  std::vector<Stage> stages;
  double seconds = 0;  // roughly, for one chain on one core

  int slices() const { return stages[0].loop.slices(); }
};

struct Program {
  std::vector<Pass> passes;
  Index memory = 0;  // the elements of all arrays, the graph's states included

  double seconds() const;
  Index instructions() const;
};

// All values are computed from the states as they were before the run.
struct Assignment {
  Value state, value;
};

Program schedule(const Graph& graph, const std::vector<Assignment>& assignments, Layout layout);

// Turns code whose inputs are positions of earlier instructions into a stage with registers.
Stage allocate_registers(std::vector<Instruction> code, int length, int slice_length);

}  // namespace gpubayes::graph
