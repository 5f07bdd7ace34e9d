// Checked CUDA calls, and owners that give back what CUDA lent.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

namespace gpubayes::cuda {

// Throws an Error that says what we were `doing`.
void check(cudaError_t status, const char* doing);

// The same for a call that made something, which is released if the check fails.
template <class Owner>
Owner checked(Owner made, cudaError_t status, const char* doing) {
  check(status, doing);
  return made;
}

// A deleter cannot throw. Its call fails only in a broken context, which the next check reports.
struct Release {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
struct FreePinned {
  void operator()(char* memory) const { cudaFreeHost(memory); }
};
struct FreeDevice {
  std::size_t bytes = 0;
  void operator()(char* memory) const;
};

using Queue = std::unique_ptr<CUstream_st, Release>;
using Event = std::unique_ptr<CUevent_st, Release>;
using PinnedMemory = std::unique_ptr<char, FreePinned>;
using DeviceMemory = std::unique_ptr<char, FreeDevice>;

Queue make_queue();
Event make_event();
PinnedMemory allocate_pinned(std::size_t bytes);
// Null if the GPU has no room.
DeviceMemory try_allocate_device(std::size_t bytes);
// Refuses to take the package's total past `limit`. Idle blocks of resident vectors make way.
// Throws NoRoom.
DeviceMemory allocate_device(std::size_t bytes, double limit);

// Makes the GPU current on this thread.
void use_gpu(int gpu);

}  // namespace gpubayes::cuda
