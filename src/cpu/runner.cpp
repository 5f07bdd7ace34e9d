// Shares a graph's groups and slices among threads.
#include "cpu/runner.h"

#include <cstdint>

#include "cpu/dispatch.h"
#include "cpu/shares.h"

namespace gpubayes {
namespace {

class CpuRunner final : public graph::Runner {
 public:
  CpuRunner(std::vector<graph::Program> programs, int threads)
      : programs_(std::move(programs)),
        kernel_(with_isa(chosen_isa(), [](auto set) { return &run_stage<set()>; })),
        threads_(threads) {
    for (const graph::Program& program : programs_) {
      for (const graph::Pass& pass : program.passes) {
        for (const graph::Stage& stage : pass.stages) {
          const Index block = round_up(std::min(stage.loop.length, kInterpretedElements), 4);
          doubles_ = std::max(doubles_, stage.loop.registers * block * kInterpretedChains);
        }
      }
    }
    // Each task has its own registers.
    registers_.resize(doubles_ * threads_ * kTasksPerThread + kLine);
  }

  void run(int program, const graph::Arguments& arguments) override {
    for (const graph::Pass& pass : programs_[program].passes) {
      const Index items = Index{arguments.groups} * pass.slices();
      const double seconds = pass.seconds * arguments.groups * kInterpretedChains;
      if (threads_ == 1 || seconds < kTeamSeconds) {
        run_items(pass, arguments, 0, items, 0);
        continue;
      }
      const Index share = divide_up(items, Index{threads_} * kTasksPerThread);
      parallel_step(divide_up(items, share), threads_, [&](Index task) {
        run_items(pass, arguments, task * share, std::min(items, (task + 1) * share), task);
      });
    }
  }

 private:
  static constexpr int kTasksPerThread = 2, kLine = 8;

  // The groups of one slice are neighbours, because they read the same data.
  void run_items(const graph::Pass& pass, const graph::Arguments& arguments, Index begin, Index end,
                 Index task) {
    const auto skip = -reinterpret_cast<std::uintptr_t>(registers_.data()) / sizeof(double) % kLine;
    for (Index item = begin; item < end; ++item) {
      for (const graph::Stage& stage : pass.stages) {
        kernel_(stage.loop, stage.code.data(), static_cast<int>(stage.code.size()), arguments,
                static_cast<int>(item % arguments.groups),
                static_cast<int>(item / arguments.groups),
                registers_.data() + skip + task * doubles_);
      }
    }
  }

  std::vector<graph::Program> programs_;
  decltype(&run_stage<Isa::kBaseline>) kernel_;
  int threads_;
  Index doubles_ = 0;
  std::vector<double> registers_;
};

}  // namespace

graph::Layout cpu_layout(int chains) {
  constexpr int kLeastSlice = 4 * kInterpretedElements;
  return {kInterpretedChains, static_cast<int>(divide_up(chains, kInterpretedChains)), kLeastSlice,
          2 * kLeastSlice};
}

std::unique_ptr<graph::Runner> make_cpu_runner(std::vector<graph::Program> programs, int threads) {
  return std::make_unique<CpuRunner>(std::move(programs), threads);
}

}  // namespace gpubayes
