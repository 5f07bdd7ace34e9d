// A runner runs a graph's programs on a queue. The CPU interprets them, and the GPU compiles them.
#pragma once

#include "device/queue.h"
#include "expr/interpreter.h"
#include "expr/ode/node.h"
#include "expr/program.h"

namespace gpubayes::expr {

// Programs must be scheduled for the layout of the device that runs them.
Layout layout_for(Device device, const Graph& graph, int chains);

class Runner {
 public:
  // The runner must not outlive the queue. Every run must have the memory of these arguments.
  Runner(Queue& queue, std::vector<Program> programs, Layout layout, const Arguments& arguments,
         const KernelCache& cache);

  // Each chain counts its failed solves of differential equations here, on the device. It is null
  // if there are no equations.
  U64* failed_solves() const { return failed_solves_; }

  void run(int program, const Arguments& arguments);

 private:
  // Each back end uses one of the first two, unless the pass has the third.
  struct LoadedPass {
    std::vector<InterpretedStage> stages;
    CompiledKernel kernel;
    std::unique_ptr<ode::NodeSolver> solver;
  };

  Queue* queue_;
  std::vector<Program> programs_;
  std::vector<std::vector<LoadedPass>> passes_;
  double* registers_ = nullptr;
  Index thread_doubles_ = 0;
  U64* failed_solves_ = nullptr;
};

}  // namespace gpubayes::expr
