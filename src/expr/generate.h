// CUDA source from a graph's programs.
#pragma once

#include <string>

#include "expr/program.h"

namespace gpubayes::graph {

constexpr int kGeneratedThreads = 256;

Layout gpu_layout(int chains);

// It holds only numbers and the package's own names, and a kernel for each pass.
std::string generate(const std::vector<Program>& programs, Layout layout);
std::string kernel_name(std::size_t program, std::size_t pass);

}  // namespace gpubayes::graph
