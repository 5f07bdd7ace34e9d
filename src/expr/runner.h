// A runner runs a graph's programs on a queue. The CPU interprets them, and the GPU compiles them.
#pragma once

#include "device/queue.h"
#include "expr/interpreter.h"
#include "expr/program.h"

namespace gpubayes::expr {

// Programs must be scheduled for the layout of the device that runs them.
Layout layout_for(Device device, const Graph& graph, int chains);

class Runner {
 public:
  // The runner must not outlive the queue.
  Runner(Queue& queue, std::vector<Program> programs, Layout layout, const KernelCache& cache);

  void run(int program, const Arguments& arguments);

 private:
  // Each back end uses one of these two.
  struct LoadedPass {
    std::vector<InterpretedStage> stages;
    CompiledKernel kernel;
  };

  Queue* queue_;
  std::vector<Program> programs_;
  std::vector<std::vector<LoadedPass>> passes_;
  double* registers_ = nullptr;
  Index thread_doubles_ = 0;
};

}  // namespace gpubayes::expr
