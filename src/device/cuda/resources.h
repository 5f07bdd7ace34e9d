// Checked CUDA calls, and the count of the memory that the package holds.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

namespace gpubayes::cuda {

// Throws an Error that says what the GPU was `doing`.
void check(cudaError_t status, const char* doing);

// Makes the GPU current on this thread.
void use_gpu(int gpu);

// These allocate on the current GPU. Queue describes them.
std::shared_ptr<char> allocate_pinned(std::size_t bytes);
std::shared_ptr<char> try_allocate_device(std::size_t bytes);
// This throws NoRoom if the package's total would pass `limit`. The pools' idle buffers make way.
std::shared_ptr<char> allocate_device(std::size_t bytes, double limit);

// Tells whether this build holds code that the current GPU can run.
cudaError_t find_kernel_image();
// Launches a kernel that ends the context.
void launch_trap();

}  // namespace gpubayes::cuda
