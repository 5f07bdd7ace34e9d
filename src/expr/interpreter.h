// The CPU's kernel for one pass of a program.
#pragma once

#include "device/kernel.h"
#include "expr/instructions.h"

namespace gpubayes::expr {

// A register has room for this many chains and elements. It takes 1 KiB, so that a few dozen
// registers stay in the first-level cache.
constexpr int kInterpretedChains = 4, kInterpretedElements = 32;

struct InterpretedStage {
  Loop loop;
  const Instruction* code;
  int instructions;
  Repeat repeat;
  bool is_scalar_recurrence;
};

// A piece is one slice for one chain group. The groups of a slice are neighbours, because they
// read the same data.
struct Interpret {
  static constexpr LaunchShape kShape{0};

  const InterpretedStage* stages;
  int stage_count;
  double chain_seconds;
  Arguments arguments;
  double* registers;  // Each thread has `thread_doubles` of these.
  Index thread_doubles;

  GPUBAYES_FN Index pieces() const { return Index{arguments.groups} * stages[0].loop.slices(); }
  double seconds() const { return chain_seconds * arguments.groups * kInterpretedChains; }
  // This returns the calling thread's registers.
  double* own_registers() const;
};

}  // namespace gpubayes::expr
