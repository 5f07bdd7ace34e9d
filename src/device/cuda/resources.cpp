#include "device/cuda/resources.h"

#include <atomic>
#include <string>

#include "base/error.h"
#include "base/process.h"
#include "device/fault_injection.h"
#include "device/gpu.h"
#include "device/pool.h"

namespace gpubayes {
namespace {
std::atomic<std::size_t> bytes_held{0};
std::atomic<bool> lost{false};
}  // namespace

double gpu_bytes_held() { return static_cast<double>(bytes_held); }
bool gpu_lost() { return lost; }

namespace cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess && fault_due()) status = cudaErrorUnknown;
  if (status == cudaSuccess) return;
  // No copy may outlast the buffers that are about to be freed. If waiting fails too, and not for
  // want of room to start or because of a recording, every later call will.
  const cudaError_t after = cudaDeviceSynchronize();
  if (after != cudaSuccess && after != cudaErrorMemoryAllocation &&
      after != cudaErrorDevicesUnavailable && after != cudaErrorStreamCaptureUnsupported &&
      after != cudaErrorStreamCaptureInvalidated) {
    lost = true;
  }
  cudaGetLastError();  // Otherwise the next launch would be blamed.
  throw Error(
      std::string("The GPU failed while ") + doing + ": " + cudaGetErrorString(status) +
      (lost ? ".\nOnly a new R process can use it again. `device = \"auto\"` goes on with the CPU."
            : ".\nUse `device = \"cpu\"` to go on without it."));
}

Buffer allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocMapped);
  Buffer buffer(static_cast<char*>(memory), cudaFreeHost);
  check(status,
        ("pinning " + describe_bytes(static_cast<double>(bytes)) + " of host memory").c_str());
  return buffer;
}

Buffer try_allocate_device(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  const std::size_t held = memory == nullptr ? 0 : bytes;
  bytes_held += held;
  Buffer buffer(static_cast<char*>(memory), [held](char* freed) {
    if (freed != nullptr && !in_forked_child()) cudaFree(freed);
    bytes_held -= held;
  });
  check(status, "allocating memory");
  return buffer;
}

Buffer allocate_device(std::size_t bytes, double limit) {
  if (gpu_bytes_held() + static_cast<double>(bytes) > limit) Pool::trim_all(Device::kGpu);
  const double total = gpu_bytes_held() + static_cast<double>(bytes);
  if (total > limit) {
    throw NoRoom("This call needs at least " + describe_bytes(total) +
                 " on the GPU, but `memory_limit` is " + describe_bytes(limit) +
                 ".\nRaise it with gpu_options(), or use `device = \"cpu\"`.");
  }
  Buffer memory = try_allocate_device(bytes);
  if (!memory) {
    Pool::trim_all(Device::kGpu);
    memory = try_allocate_device(bytes);
  }
  if (!memory) {
    std::size_t free = 0, all = 0;
    check(cudaMemGetInfo(&free, &all), "allocating memory");
    throw NoRoom("This call needs another " + describe_bytes(static_cast<double>(bytes)) +
                 " on the GPU, which has " + describe_bytes(static_cast<double>(free)) +
                 " free of " + describe_bytes(static_cast<double>(all)) +
                 ".\nUse `device = \"cpu\"` to go on without it.");
  }
  return memory;
}

void use_gpu(int gpu) {
  const cudaError_t status = cudaSetDevice(gpu);
  if (status != cudaSuccess) check(status, "starting");
}

}  // namespace cuda
}  // namespace gpubayes
