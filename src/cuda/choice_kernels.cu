// The kernel for choice probabilities: a thread for each draw of each item.
#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "kernels/choice/probabilities.h"
#include "runtime/parallel.h"

namespace gpubayes::cuda {
namespace {

constexpr int kThreads = 128;

__global__ void __launch_bounds__(kThreads) choice_kernel(choice::Batch batch) {
  const Index thread = Index{blockIdx.x} * kThreads + threadIdx.x, place = thread / batch.draws;
  if (place >= batch.count) return;
  const choice::Item item = batch.items[place];
  choice::sum_probabilities<double>(batch, item, static_cast<int>(thread % batch.draws));
}

}  // namespace

void launch_choice(const choice::Batch& batch, cudaStream_t queue) {
  const Index blocks = divide_up(Index{batch.count} * batch.draws, kThreads);
  launch(&choice_kernel, blocks, kThreads, queue, batch);
}

}  // namespace gpubayes::cuda
