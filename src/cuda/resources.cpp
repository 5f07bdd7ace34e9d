#include "cuda/resources.h"

#include <atomic>
#include <string>

#include "runtime/error.h"
#include "runtime/executor.h"
#include "runtime/pool.h"
#include "runtime/process.h"

namespace gpubayes {
namespace {
std::atomic<std::size_t> bytes_held{0};
}

double gpu_bytes_held() { return static_cast<double>(bytes_held); }

namespace cuda {

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the next launch is not blamed
  throw Error(std::string("The GPU failed while ") + doing + ": " + cudaGetErrorString(status) +
              ".\nUse `device = \"cpu\"` to go on without it.");
}

void FreeDevice::operator()(char* memory) const {
  if (!in_forked_child()) cudaFree(memory);
  bytes_held -= bytes;
}

Queue make_queue() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Queue(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return Event(event);
}

PinnedMemory allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped),
        ("pinning " + describe_bytes(static_cast<double>(bytes)) + " of host memory").c_str());
  return PinnedMemory(static_cast<char*>(memory));
}

DeviceMemory try_allocate_device(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocating memory");
  bytes_held += bytes;
  return {static_cast<char*>(memory), FreeDevice{bytes}};
}

DeviceMemory allocate_device(std::size_t bytes, double limit) {
  if (gpu_bytes_held() + static_cast<double>(bytes) > limit) vec::Pool::trim_all(Device::kGpu);
  const double total = gpu_bytes_held() + static_cast<double>(bytes);
  if (total > limit) {
    throw Error("This call needs at least " + describe_bytes(total) +
                " on the GPU, but `memory_limit` is " + describe_bytes(limit) +
                ".\nRaise it with gpu_options(), or use `device = \"cpu\"`.");
  }
  DeviceMemory memory = try_allocate_device(bytes);
  if (!memory) {
    vec::Pool::trim_all(Device::kGpu);
    memory = try_allocate_device(bytes);
  }
  if (!memory) {
    check(cudaErrorMemoryAllocation,
          ("allocating " + describe_bytes(static_cast<double>(bytes))).c_str());
  }
  return memory;
}

void use_gpu(int gpu) { check(cudaSetDevice(gpu), "starting"); }

}  // namespace cuda
}  // namespace gpubayes
