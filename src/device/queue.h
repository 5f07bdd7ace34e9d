// The one way to use a device: a team of CPU threads, or a CUDA stream.
#pragma once

#include <algorithm>
#include <vector>

#include "base/settings.h"
#include "device/cpu/launch.h"
#include "device/gpu.h"

namespace gpubayes {

// A sequence of copies and launches, with the arguments that they had when they were recorded.
struct Recording {
  std::vector<std::function<void()>> steps;
};

// Work runs in the order in which it was queued. On the GPU it may still be running when a call
// returns; wait() returns when all of it is done, and download() when its values have arrived.
class Queue {
 public:
  // The settings' device is not Device::kAuto. Under a `memory_limit`, a new GPU queue frees the
  // buffers that staging keeps, to make room for its own.
  explicit Queue(const Settings& settings);
  // This queue shares a stream, which is null on the CPU.
  Queue(const Settings& settings, std::shared_ptr<GpuStream> stream);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  const Settings& settings() const { return settings_; }
  bool on_gpu() const { return stream_ != nullptr; }
  // Returns how many values one thread computes at once: a pack on the CPU, and 1 on the GPU.
  int lanes(Precision precision) const;

  // Returns zeroed memory, aligned for any kernel, that lasts as long as the queue.
  template <class T>
  T* allocate(Index count) {
    return static_cast<T*>(allocate_zeroed(std::max<Index>(count, 1) * sizeof(T)));
  }
  // Returns a copy of the values in such memory.
  template <class T>
  const T* store(const std::vector<T>& values) {
    const T* memory = allocate<T>(values.size());
    send(memory, values);
    return memory;
  }
  // Returns uninitialised memory, or null if the device has no room. It ignores `memory_limit`.
  Buffer try_allocate(std::size_t bytes);
  // Returns uninitialised host memory that kernels can reach and that copy() can use at once.
  Buffer allocate_pinned(std::size_t bytes);

  // Each side is on the device or pinned, and must stay valid until the copy is done.
  void copy(void* to, const void* from, std::size_t bytes);
  // These take pageable host memory, which may be used again as soon as they return.
  void upload(void* to, const void* from, std::size_t bytes);
  void download(void* to, const void* from, std::size_t bytes);
  template <class T>
  void send(const T* to, const std::vector<T>& values) {
    if (!values.empty()) upload(const_cast<T*>(to), values.data(), values.size() * sizeof(T));
  }

  // Replaces values on the device by their sums over the ranks, and so waits for the device. They
  // are the first `count` of each of so many `vectors`, which begin `stride` apart.
  void sum_over_ranks(double* values, Index count, int vectors = 1, Index stride = 0);

  // device/kernel.h says what a kernel is. It must have at least one piece.
  template <class Kernel>
  void launch(const Kernel& kernel) {
#if defined(GPUBAYES_HAS_CUDA)
    if (on_gpu()) return launch_on_gpu(kernel);
#endif
    launch_on_cpu(kernel);
  }
  // These are for kernels that only one device has.
  template <class Kernel>
  void launch_on_gpu([[maybe_unused]] const Kernel& kernel) {
    require(Device::kGpu);
#if defined(GPUBAYES_HAS_CUDA)
    if (!is_listing()) return cuda::launch(kernel, stream_->handle());
    recording_->steps.emplace_back([this, kernel] { cuda::launch(kernel, stream_->handle()); });
#endif
  }
  template <class Kernel>
  void launch_on_cpu(const Kernel& kernel) {
    require(Device::kCpu);
    if (recording_ == nullptr) return cpu::launch(kernel, isa_, settings_.threads);
    recording_->steps.emplace_back(
        [kernel, isa = isa_, threads = settings_.threads] { cpu::launch(kernel, isa, threads); });
  }

  // Only the GPU compiles at run time. Each of the named functions takes one argument. A binary
  // that this process or the cache already has is used again.
  std::vector<CompiledKernel> compile(const std::string& source,
                                      const std::vector<std::string>& names,
                                      const KernelCache& cache) {
    require(Device::kGpu);
    return stream_->compile(source, names, cache);
  }
  void launch(const CompiledKernel& kernel, Grid grid, const void* argument) {
    require(Device::kGpu);
    if (is_listing()) refuse_while_recording();
    stream_->launch(kernel, grid, argument);
  }

  // Records the copies, launches and sums that `body` makes on this queue, without running them. On
  // a GPU with no other ranks they become a CUDA graph, which starts with one call.
  Recording record(const std::function<void()>& body);
  void replay(const Recording& recording);

  void wait();

 private:
  void* allocate_zeroed(std::size_t bytes);
  void require(Device device) const {
    if (on_gpu() != (device == Device::kGpu)) throw Error("This kernel is for the other device.");
  }
  void refuse_while_recording() const;
  // Returns whether work is now being recorded as a list of steps, and not as a graph.
  bool is_listing() const {
    return recording_ != nullptr && (!on_gpu() || settings_.ranks.is_shared());
  }

  Settings settings_;
  Isa isa_;
  std::shared_ptr<GpuStream> stream_;
  std::vector<Buffer> allocations_;
  Buffer download_buffer_;
  Recording* recording_ = nullptr;
};

}  // namespace gpubayes
