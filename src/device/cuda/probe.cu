// This kernel has a module of its own, so asking whether the GPU can run our code loads no more.
#include "device/cuda/resources.h"

namespace gpubayes::cuda {
namespace {
__global__ void probe() { __trap(); }
}  // namespace

cudaError_t find_kernel_image() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, probe);
}

void launch_trap() { probe<<<1, 1>>>(); }

}  // namespace gpubayes::cuda
