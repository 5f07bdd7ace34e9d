// The multivariate kernel: a thread for each observation.
#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "kernels/multivariate/multivariate.h"
#include "runtime/parallel.h"

namespace gpubayes::cuda {
namespace {

// Small blocks spread a few thousand large observations over all the multiprocessors.
constexpr int kThreads = 64;

__global__ void __launch_bounds__(kThreads) multivariate_kernel(multivariate::Batch batch) {
  const int place = blockIdx.x * kThreads + threadIdx.x;
  if (place < batch.count) multivariate::run<double>(batch, place);
}

}  // namespace

void launch_multivariate(const multivariate::Batch& batch, cudaStream_t queue) {
  launch(&multivariate_kernel, divide_up(batch.count, kThreads), kThreads, queue, batch);
}

}  // namespace gpubayes::cuda
