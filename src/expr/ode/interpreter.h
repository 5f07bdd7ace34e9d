// The CPU's kernel for a job.
#pragma once

#include "base/index.h"
#include "device/kernel.h"
#include "expr/instructions.h"
#include "expr/ode/job.h"

namespace gpubayes::ode {

// A thread's run of pieces passes through its lanes, each of which takes the next solve when free.
struct Interpret {
  static constexpr int kPieceSolves = pack_bytes(Isa::kAvx512) / sizeof(double);
  // Units differ in cost, so the runs are kept short enough to even that out.
  static constexpr LaunchShape kShape{0, 1, 0, 64};

  // The constants come first, and keep their registers, which begin at `offset`.
  struct Routine {
    const expr::Instruction* code;
    int constants, instructions, offset;
  };

  Job job;
  Form form;
  Routine parts[kParts];
  int registers;
  double solve_seconds;
  char* scratch;  // Each thread has `thread_bytes`, for the registers and then the integrators.
  Index thread_bytes;

  GPUBAYES_FN Index pieces() const { return divide_up(job.solves(), kPieceSolves); }
  double seconds() const { return solve_seconds * static_cast<double>(job.solves()); }
  char* own_scratch() const;
};

}  // namespace gpubayes::ode
