// What the device layer needs of a GPU. A CUDA build takes it from device/cuda, and any other build
// from device/cuda/absent.cpp.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "device/kernel.h"

namespace gpubayes {

// Memory that is freed when its last owner goes.
using Buffer = std::shared_ptr<char>;

struct GpuDescription {
  std::string name;
  double memory;
  int architecture;  // This is 90 for sm_90.
  int multiprocessors;
  int double_slowdown;  // This is the time of double arithmetic over that of single.
};
const std::vector<GpuDescription>& list_gpus();

// Returns why that GPU cannot be used, or "" if it can. The first call starts CUDA.
std::string gpu_unavailable_reason(int gpu);
// Tells whether that function would answer at once.
bool gpu_started(int gpu);
// Tells whether a fault has ended CUDA for this process.
bool gpu_lost();
// Returns the CUDA version and the architectures that were compiled in, or "" in a CPU build.
std::string cuda_build();
// Returns the bytes of GPU memory that the package holds.
double gpu_bytes_held();

// Source could not be compiled, or its binary not loaded. The message's first line is the cause.
class CompileError : public Error {
 public:
  using Error::Error;
};

// Returns why source cannot be compiled at run time, or "" if it can. The first call loads NVRTC.
std::string compiler_unavailable_reason();
// Returns the binary for that architecture. It needs no GPU.
std::string compile_for_gpu(const std::string& source, int architecture);
void release_compiled_kernels();

// Binaries that outlast the process. `read` returns "" for a key that it does not have.
struct KernelCache {
  std::function<std::string(const std::string& key)> read;
  std::function<void(const std::string& key, const std::string& binary)> write;
};

// A function that was compiled at run time. It keeps its module loaded.
using CompiledKernel = std::shared_ptr<void>;

struct Grid {
  int blocks_x, blocks_y, threads;
};

// One CUDA stream. Queue describes the operations.
class GpuStream {
 public:
  virtual ~GpuStream() = default;

  // This also makes the stream's GPU current, since R code between two calls may have changed it.
  virtual cuda::Stream handle() = 0;

  virtual Buffer try_allocate(std::size_t bytes) = 0;
  virtual Buffer allocate(std::size_t bytes, double limit) = 0;
  virtual Buffer allocate_pinned(std::size_t bytes) = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void wait() = 0;

  virtual std::vector<CompiledKernel> compile(const std::string& source,
                                              const std::vector<std::string>& names,
                                              const KernelCache& cache) = 0;
  virtual void launch(const CompiledKernel& kernel, Grid grid, const void* argument) = 0;

  // Returns a function that starts, as one CUDA graph, all that `body` put in the stream.
  virtual std::function<void()> capture(const std::function<void()>& body) = 0;
};

// The GPU must be available.
std::shared_ptr<GpuStream> make_gpu_stream(int gpu);

}  // namespace gpubayes
