// The elementwise kernels of resident vectors.
#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "cuda/tiles.cuh"
#include "kernels/vector/elements.h"
#include "kernels/vector/operations.h"
#include "runtime/parallel.h"

namespace gpubayes::cuda {
namespace {

using namespace vec;

template <int items>
__device__ __forceinline__ Share<items, kTileThreads> own_share(Index length) {
  return {Index{blockIdx.x} * items * kTileThreads + threadIdx.x, length};
}

template <class Operation, int items>
__global__ void __launch_bounds__(kTileThreads) apply_kernel(Apply task, int* found) {
  const auto share = own_share<items>(task.result.length);
  double values[kMostOperands][items] = {};
  repeat<Operation::kArity>([&](int a) {
    repeat<items>([&](int k) { values[a][k] = task.operands[a].scalar; });
    if (task.operands[a].varies()) share.load(task.operands[a].span, values[a]);
  });
  Flags flags = 0;
  share.each([&](int k, Index /*i*/) {
    values[0][k] = evaluate<Operation>(values[0][k], values[1][k], values[2][k], flags);
  });
  share.store(task.result, values[0]);
  if (__any_sync(~0U, flags != 0) && threadIdx.x % kWarp == 0) found[kMadeNan] = 1;
}

struct Applier {
  using Pointer = void (*)(const Apply&, int*, cudaStream_t);

  template <class Operation>
  static void run(const Apply& task, int* found, cudaStream_t queue) {
    // The library's functions are long, and their arithmetic hides the wait for memory.
    constexpr int kItems = (Operation::kFlags & kScalar) != 0 ? 2 : 4;
    launch(&apply_kernel<Operation, kItems>, divide_up(task.result.length, kItems * kTileThreads),
           kTileThreads, queue, task, found);
  }
};

constexpr int kElements = 4;

template <class ByElement>
__global__ void __launch_bounds__(kTileThreads) element_kernel(ByElement task, int* found) {
  Flags flags = 0;
  own_share<kElements>(task.result.length).each([&](int /*k*/, Index i) {
    flags |= perform(task, i);
  });
  for (Flags flag = kMadeNan; flag <= kFraction; flag *= 2) {
    if (__any_sync(~0U, (flags & flag) != 0) && threadIdx.x % kWarp == 0) found[flag] = 1;
  }
}

template <class ByElement>
void launch_elements(const ByElement& task, int* found, cudaStream_t queue) {
  launch(&element_kernel<ByElement>, divide_up(task.result.length, kElements * kTileThreads),
         kTileThreads, queue, task, found);
}

}  // namespace

void launch_vector(const Apply& task, int* found, cudaStream_t queue) {
  find_operation<Applier>(task.operation)(task, found, queue);
}

void launch_vector(const Take& task, int* found, cudaStream_t queue) {
  launch_elements(task, found, queue);
}

void launch_vector(const Settle& task, int* found, cudaStream_t queue) {
  launch_elements(task, found, queue);
}

}  // namespace gpubayes::cuda
