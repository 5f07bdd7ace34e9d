// The GPU executor.
#include "runtime/executor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "cuda/generate.h"
#include "cuda/launches.h"
#include "cuda/pipeline.h"
#include "cuda/runner.h"

namespace gpubayes {
namespace {

class GpuWorkspace final : public Workspace {
 public:
  explicit GpuWorkspace(const Settings& settings)
      : settings_(settings), queue_(cuda::make_queue()), bounce_(cuda::allocate_pinned(kBounce)) {}

  int lanes(Precision /*precision*/) const override { return cuda::kWarp; }
  int tiles_per_slice() const override { return 64; }

  void* allocate_bytes(std::size_t bytes) override {
    void* memory =
        allocations_.emplace_back(cuda::allocate_device(bytes, settings_.memory_limit)).get();
    cuda::check(cudaMemsetAsync(memory, 0, bytes, queue()), "clearing memory");
    return memory;
  }

  // CUDA has taken its copy of pageable memory by the time this returns.
  void upload(void* to, const void* from, std::size_t bytes) override {
    cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, queue()),
                "receiving data");
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    for (std::size_t done = 0; done < bytes; done += kBounce) {
      const std::size_t part = std::min(kBounce, bytes - done);
      cuda::check(cudaMemcpyAsync(bounce_.get(), static_cast<const char*>(from) + done, part,
                                  cudaMemcpyDeviceToHost, queue()),
                  "returning results");
      cuda::check(cudaStreamSynchronize(queue_.get()), "computing");
      std::memcpy(static_cast<char*>(to) + done, bounce_.get(), part);
    }
  }

  void run(const panel::Pass<float>& pass) override { cuda::launch_panel(pass, queue()); }
  void run(const panel::Pass<double>& pass) override { cuda::launch_panel(pass, queue()); }
  void run(const choice::Batch& batch) override { cuda::launch_choice(batch, queue()); }
  void run(const GlmTask& task) override {
    std::visit([on = queue()](const auto& held) { cuda::launch_glm(held, on); }, task);
  }

  graph::Layout layout(int chains) const override { return cuda::gpu_layout(chains); }
  std::unique_ptr<graph::Runner> load(std::vector<graph::Program> programs, graph::Layout layout,
                                      const graph::KernelCache& cache) override {
    return cuda::make_runner(programs, layout, cache, settings_.gpu, queue());
  }

 private:
  static constexpr std::size_t kBounce = std::size_t{1} << 20;

  // R code that runs between sweeps may have made another GPU current.
  cudaStream_t queue() const {
    cuda::use_gpu(settings_.gpu);
    return queue_.get();
  }

  Settings settings_;
  cuda::Queue queue_;
  cuda::PinnedMemory bounce_;
  std::vector<cuda::DeviceMemory> allocations_;
};

class GpuExecutor final : public Executor {
 public:
  Outcome map(const MapJob& job, Range range, const Settings& settings) override {
    Outcome outcome = 0;
    cuda::with_pipeline(settings, [&](cuda::Pipeline& pipeline) {
      outcome = pipeline.map(job, range, settings.precision);
    });
    return outcome;
  }

  std::unique_ptr<Workspace> workspace(const Settings& settings) override {
    if (std::isfinite(settings.memory_limit)) release_gpu_buffers();
    cuda::use_gpu(settings.gpu);
    return std::make_unique<GpuWorkspace>(settings);
  }
};

}  // namespace

Executor& gpu_executor() {
  static GpuExecutor executor;
  return executor;
}

}  // namespace gpubayes
