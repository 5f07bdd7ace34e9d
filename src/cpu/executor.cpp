// The CPU executor: OpenMP threads over blocks or tiles, and vector kernels within them.
#include "runtime/executor.h"

#include <algorithm>
#include <cstring>

#include "cpu/dispatch.h"
#include "cpu/runner.h"
#include "cpu/shares.h"
#include "runtime/faults.h"
#include "runtime/placement.h"
#include "runtime/process.h"

namespace gpubayes {
namespace {

constexpr Index kBlock = 1024;  // its buffers stay in the first-level cache

// Whole blocks of doubles are read and written in place. The rest pass through padded buffers, so
// every element meets the same vector code.
template <class Scalar>
Outcome map_block(const MapJob& job, Range range, MapKernel<Scalar> kernel, Index width) {
  alignas(64) Scalar buffers[kMaxArguments + 1][kBlock];
  const Index padded = round_up(range.count, width);
  MapBlock<Scalar> block = describe_block<Scalar>(job, range);
  block.result = buffers[kMaxArguments];
  if constexpr (!is_single<Scalar>) {
    if (padded == range.count && job.result != nullptr) block.result = job.result + range.begin;
  }
  for (int a = 0; a < job.arity; ++a) {
    const Column& column = job.columns[a];
    if (column.length == 1) continue;
    if constexpr (!is_single<Scalar>) {
      if (column.reals != nullptr && range.begin + padded <= column.length) {
        block.columns[a] = column.reals + range.begin;
        continue;
      }
    }
    gather(column, {range.begin, padded}, buffers[a]);
    block.columns[a] = buffers[a];
  }
  const bool flagged = kernel(block);
  return deliver(job, range, block.result, flagged);
}

template <class Scalar>
Outcome map_range(const MapJob& job, Range range, int threads) {
  const Isa isa = chosen_isa();
  const MapKernel<Scalar> kernel = map_kernel_for<Scalar>(isa, job);
  const Index width = pack_bytes(isa) / sizeof(Scalar);
  return share_elements(range.count, element_seconds(job), threads, [&](Index i, Index end) {
    Outcome found = 0;
    for (; i < end; i += kBlock) {
      found |= map_block(job, {range.begin + i, std::min(kBlock, end - i)}, kernel, width);
    }
    return found;
  });
}

class CpuWorkspace final : public Workspace {
 public:
  explicit CpuWorkspace(int threads) : isa_(chosen_isa()), threads_(threads) {}

  int lanes(Precision precision) const override {
    return pack_bytes(isa_) / (precision == Precision::kSingle ? 4 : 8);
  }
  int tiles_per_slice() const override { return 32; }

  void* allocate_bytes(std::size_t bytes) override {
    if (fault_due()) throw std::bad_alloc();
    std::size_t space = bytes + kAlignment;
    void* memory = allocations_.emplace_back(new char[space]).get();
    std::align(kAlignment, bytes, memory, space);
    advise_huge_pages(memory, bytes);
    return std::memset(memory, 0, bytes);
  }
  void upload(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, std::size_t bytes) override { upload(to, from, bytes); }

  void run(const panel::Pass<float>& pass) override { run_items(pass); }
  void run(const panel::Pass<double>& pass) override { run_items(pass); }

  void run(const choice::Batch& batch) override {
    const auto kernel = with_isa(isa_, [](auto set) { return &run_choice<set()>; });
    share_out(batch.count, [&](int begin, int end) {
      for (int item = begin; item < end; ++item) kernel(batch, item);
    });
  }

  void run(const GlmTask& task) override {
    std::visit([this](const auto& held) { this->run_pieces(held); }, task);
  }

  graph::Layout layout(int chains) const override { return cpu_layout(chains); }
  std::unique_ptr<graph::Runner> load(std::vector<graph::Program> programs,
                                      graph::Layout /*layout*/,
                                      const graph::KernelCache& /*cache*/) override {
    return make_cpu_runner(std::move(programs), usable_threads(threads_));
  }

 private:
  static constexpr std::size_t kAlignment = 64;

  // An item may be too brief to hand to a thread, so each takes a few runs of them.
  template <class Run>
  void share_out(int count, Run run) const {
    const Index share = divide_up(count, Index{4} * threads_);
    parallel_step(divide_up(count, share), threads_, [&](Index t) {
      run(static_cast<int>(t * share), static_cast<int>(std::min<Index>(count, (t + 1) * share)));
    });
  }

  template <class Task>
  void run_pieces(const Task& task) const {
    const auto kernel = with_isa(isa_, [](auto set) { return &run_glm<set(), Task>; });
    if (task.seconds() < kTeamSeconds) return kernel(task, 0, task.pieces());
    share_out(task.pieces(), [&](int begin, int end) { kernel(task, begin, end); });
  }

  template <class Scalar>
  void run_items(const panel::Pass<Scalar>& pass) {
    const auto kernel = with_isa(isa_, [](auto set) { return &run_panel<set(), Scalar>; });
    const bool summing = pass.stage == panel::Stage::kMoments;
    const int groups = pass.chains * pass.components;
    const int items = summing ? pass.slices * groups : pass.tiles;
    // A patch of one tile takes about 20 ns.
    const bool brief = summing && 20e-9 * pass.tiles * groups * pass.patches < kTeamSeconds;
    parallel_step(items, brief ? 1 : threads_,
                  [&](Index item) { kernel(pass, static_cast<int>(item)); });
  }

  Isa isa_;
  int threads_;
  std::vector<std::unique_ptr<char[]>> allocations_;
};

class CpuExecutor final : public Executor {
 public:
  Outcome map(const MapJob& job, Range range, const Settings& settings) override {
    return settings.precision == Precision::kSingle
               ? map_range<float>(job, range, settings.threads)
               : map_range<double>(job, range, settings.threads);
  }
  std::unique_ptr<Workspace> workspace(const Settings& settings) override {
    return std::make_unique<CpuWorkspace>(settings.threads);
  }
};

}  // namespace

Executor& cpu_executor() {
  static CpuExecutor executor;
  return executor;
}

}  // namespace gpubayes
