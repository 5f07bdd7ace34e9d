// The code generator writes a graph's programs as CUDA source.
#pragma once

#include <iosfwd>
#include <string>

#include "expr/program.h"

namespace gpubayes::expr {

// This is the size of the blocks that run the pass.
int block_threads(const Pass& pass);

Layout gpu_layout(const Graph& graph, int chains);

// This is a rough time for the program's dependent steps, which more chains do not shorten.
double gpu_latency(const Program& program, Layout layout);

// NVRTC takes a fixed time and a time for each instruction.
inline double compile_seconds(Index instructions) {
  return 1 + 4e-3 * static_cast<double>(instructions);
}

// This writes an instruction's value in terms of the registers r0, r1, ... `time` names the step of
// a recurrence.
std::ostream& write_value(std::ostream& out, const Instruction& step, const char* time = "time");

// The source has a kernel for each pass but those of differential equations. It holds only numbers
// and the package's own names.
std::string generate(const std::vector<Program>& programs, Layout layout);
std::string kernel_name(std::size_t program, std::size_t pass);

}  // namespace gpubayes::expr
