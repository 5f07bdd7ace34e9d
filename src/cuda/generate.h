// CUDA source from a graph's programs.
#pragma once

#include <string>

#include "graph/program.h"

namespace gpubayes::cuda {

constexpr int kGeneratedThreads = 256;

graph::Layout gpu_layout(int chains);

// It holds only numbers and the package's own names, and a kernel for each pass.
std::string generate(const std::vector<graph::Program>& programs, graph::Layout layout);
std::string kernel_name(std::size_t program, std::size_t pass);

}  // namespace gpubayes::cuda
