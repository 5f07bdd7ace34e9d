#pragma once

#include <memory>

#include "graph/program.h"

namespace gpubayes {

graph::Layout cpu_layout(int chains);
std::unique_ptr<graph::Runner> make_cpu_runner(std::vector<graph::Program> programs, int threads);

}  // namespace gpubayes
