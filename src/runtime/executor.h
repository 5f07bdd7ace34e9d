// The interface that the CPU and the GPU implement.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/program.h"
#include "kernels/choice/batch.h"
#include "kernels/glm/tasks.h"
#include "kernels/panel/pass.h"
#include "kernels/product.h"
#include "runtime/map_job.h"
#include "runtime/settings.h"

namespace gpubayes {

using GlmTask = std::variant<glm::Rows, glm::Segments, glm::Totals, glm::Levels>;

// One sampler's or job's memory and queue of work on an executor. Work runs in the order it was
// asked for; download() waits for it. Destroying the workspace frees everything.
class Workspace {
 public:
  virtual ~Workspace() = default;

  // How many units share a tile, and how many tiles are worth summing as one slice.
  virtual int lanes(Precision precision) const = 0;
  virtual int tiles_per_slice() const = 0;

  // Zeroed, and aligned for any kernel.
  template <class T>
  T* allocate(Index count) {
    return static_cast<T*>(allocate_bytes(std::max<Index>(count, 1) * sizeof(T)));
  }
  template <class T>
  void send(const T* to, const std::vector<T>& values) {
    if (!values.empty()) upload(const_cast<T*>(to), values.data(), values.size() * sizeof(T));
  }
  template <class T>
  const T* copy(const std::vector<T>& values) {
    const T* memory = allocate<T>(values.size());
    send(memory, values);
    return memory;
  }
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  virtual void run(const panel::Pass<float>& pass) = 0;
  virtual void run(const panel::Pass<double>& pass) = 0;
  virtual void run(const choice::Batch& batch) = 0;
  virtual void run(const GlmTask& task) = 0;

  // A graph's programs are scheduled for the layout. The runner must not outlive the workspace.
  virtual graph::Layout layout(int chains) const = 0;
  virtual std::unique_ptr<graph::Runner> load(std::vector<graph::Program> programs,
                                              graph::Layout layout,
                                              const graph::KernelCache& cache) = 0;

 private:
  virtual void* allocate_bytes(std::size_t bytes) = 0;
};

class Executor {
 public:
  virtual ~Executor() = default;

  // Fills a range of the job's result.
  virtual Outcome map(const MapJob& job, Range range, const Settings& settings) = 0;
  virtual std::unique_ptr<Workspace> workspace(const Settings& settings) = 0;
};

Executor& cpu_executor();
// The vector instructions that the CPU executor uses.
std::string cpu_instruction_set();
// On the calling thread.
void cpu_multiply(const Product& product);

// The rest comes from src/cuda: absent.cpp in a CPU build, the other files in a CUDA build.

// Call only when gpu_obstacle() is empty.
Executor& gpu_executor();

// Why that GPU cannot be used, or "" if it can. The first call starts CUDA.
std::string gpu_obstacle(int gpu);
// Whether gpu_obstacle() would answer at once.
bool gpu_started(int gpu);
// Whether a fault has ended CUDA for this process. For tests, a kernel that makes one.
bool gpu_lost();
void crash_gpu(int gpu);

struct GpuDescription {
  std::string name;
  double memory;
  int major, minor, multiprocessors;
  int double_slowdown;  // time of double arithmetic over that of single
};
const std::vector<GpuDescription>& list_gpus();

// The CUDA version and architectures compiled in, or "" in a CPU build.
std::string cuda_build();

// The device memory that the package holds, and the release of what it keeps between calls.
double gpu_bytes_held();
void release_gpu_buffers();

// Why a graph cannot be compiled for a GPU, or "" if it can. The first call loads NVRTC.
std::string compiler_obstacle();
// Compiles plan(the GPU's layout) and returns its source. It needs no GPU. For tests.
std::string try_compiler(const std::function<std::vector<graph::Program>(graph::Layout)>& plan,
                         int chains);
void release_compiled_models();

// Seconds that the job's kernel takes with its arguments already on the GPU. For bench/.
double gpu_kernel_seconds(const MapJob& job, const Settings& settings);

}  // namespace gpubayes
