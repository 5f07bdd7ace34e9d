#include "expr/runner.h"

#include "base/parallel.h"
#include "base/process.h"
#include "expr/generate.h"

namespace gpubayes::expr {

Layout layout_for(Device device, const Graph& graph, int chains) {
  if (device == Device::kGpu) return gpu_layout(graph, chains);
  // A slice of a few registers' length pays for setting up its loop.
  constexpr int kMinSlice = 4 * kInterpretedElements;
  return {kInterpretedChains, static_cast<int>(divide_up(chains, kInterpretedChains)),
          kMinSlice,          2 * kMinSlice,
          kMaxSlices,         false};
}

double* Interpret::own_registers() const { return registers + thread_number() * thread_doubles; }

Runner::Runner(Queue& queue, std::vector<Program> programs, Layout layout,
               const Arguments& arguments, const KernelCache& cache)
    : queue_(&queue), programs_(std::move(programs)) {
  std::vector<std::string> names;
  for (const Program& program : programs_) {
    std::vector<LoadedPass>& loaded = passes_.emplace_back();
    for (const Pass& pass : program.passes) {
      if (pass.problem) {
        if (failed_solves_ == nullptr) failed_solves_ = queue.allocate<U64>(layout.chains());
        loaded.emplace_back().solver = std::make_unique<ode::NodeSolver>(
            queue, pass.problem, pass.first(), arguments, layout.width, failed_solves_, cache);
        continue;
      }
      names.push_back(kernel_name(passes_.size() - 1, loaded.size()));
      std::vector<InterpretedStage>& stages = loaded.emplace_back().stages;
      for (const Stage& stage : pass.stages) {
        stages.push_back({stage.loop, stage.code.data(), static_cast<int>(stage.code.size()),
                          stage.repeat, stage.is_scalar_recurrence()});
        constexpr Index kPackElements =
            pack_bytes(Isa::kAvx512) / sizeof(double) / kInterpretedChains;
        const Index block =
            round_up(std::min(stage.loop.length, kInterpretedElements), kPackElements);
        thread_doubles_ =
            std::max(thread_doubles_, stage.loop.registers * block * kInterpretedChains);
      }
    }
  }
  if (!queue.on_gpu()) {
    registers_ = queue.allocate<double>(thread_doubles_ * usable_threads(queue.settings().threads));
    return;
  }
  const std::vector<CompiledKernel> kernels =
      queue.compile(generate(programs_, layout), names, cache);
  auto kernel = kernels.begin();
  for (std::vector<LoadedPass>& loaded : passes_) {
    for (LoadedPass& pass : loaded) {
      if (!pass.solver) pass.kernel = *kernel++;
    }
  }
}

void Runner::run(int program, const Arguments& arguments) {
  for (std::size_t p = 0; p < passes_[program].size(); ++p) {
    const Pass& pass = programs_[program].passes[p];
    const LoadedPass& loaded = passes_[program][p];
    if (loaded.solver) {
      loaded.solver->launch();
    } else if (queue_->on_gpu()) {
      queue_->launch(loaded.kernel, {arguments.groups, pass.slices(), block_threads(pass)},
                     &arguments);
    } else {
      queue_->launch_on_cpu(Interpret{loaded.stages.data(), static_cast<int>(loaded.stages.size()),
                                      pass.seconds, arguments, registers_, thread_doubles_});
    }
  }
}

}  // namespace gpubayes::expr
