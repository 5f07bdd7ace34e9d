// A kernel in a module of its own, so that asking whether the GPU can run our code loads no more.
#include "cuda/launches.h"

namespace gpubayes::cuda {
namespace {
__global__ void probe() {}
}  // namespace

cudaError_t find_kernel_image() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, probe);
}

}  // namespace gpubayes::cuda
