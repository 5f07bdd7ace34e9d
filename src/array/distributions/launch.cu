// This file compiles the distributions' kernels for the GPU, in a part for each operation.
#include "device/kernels_begin.h"

#include <algorithm>

#include "array/distributions/families.h"
#include "array/distributions/loop.h"

namespace gpubayes::cuda {
namespace {

constexpr int kMaxThreads = streaming_shape(kDrawGroup, true).block_threads;
// Blocks do not finish together, so many waves of them keep the GPU fuller than one does. A thread
// still gets enough elements to pay for setting up its distribution.
constexpr Index kMaxWaves = 16, kMinElements = 32;

// Cheap quantiles and draws are bound by instruction issue, and run faster when the compiler may
// spend registers on their constants. Promising it one block does that; 0 leaves it to choose.
constexpr int promised_blocks(Costs costs, Operation operation) {
  const bool cheap = (operation == Operation::kQuantile && costs.quantile <= 5) ||
                     (operation == Operation::kDraw && costs.draw <= 5);
  return cheap ? 1 : 0;
}

template <template <class> class Family, Operation operation, class Scalar>
__global__ void __launch_bounds__(kMaxThreads,
                                  promised_blocks(Family<Scalar>::traits.costs, operation))
    map_kernel(MapBlock<Scalar> block, int* flagged) {
  const int start = blockIdx.x * blockDim.x + threadIdx.x;
  if (Map<Family, operation, Scalar>::run(block, start, gridDim.x * blockDim.x)) *flagged = 1;
}

template <Operation operation, class Scalar>
struct GpuLauncher {
  using Pointer = void (*)(const MapBlock<Scalar>&, int*, cudaStream_t);

  template <template <class> class Family>
  static void run(const MapBlock<Scalar>& block, int* flagged, cudaStream_t stream) {
    const auto kernel = &map_kernel<Family, operation, Scalar>;
    const Occupancy full = occupancy(kernel, kMaxThreads);
    const Index needed = divide_up(block.count, full.threads);
    const Index blocks = std::min(
        needed, std::clamp<Index>(needed / kMinElements, full.blocks, kMaxWaves * full.blocks));
    launch_grid(kernel, blocks, full.threads, stream, block, flagged);
  }
};

}  // namespace
}  // namespace gpubayes::cuda

namespace gpubayes {

template <Operation operation, class Scalar>
void launch_pieces(const MapKernel<operation, Scalar>& kernel, cuda::Stream stream) {
  const auto launch = Families::find<cuda::GpuLauncher<operation, Scalar>, Scalar>(kernel.family);
  launch(kernel.block, kernel.flagged, stream);
}

static_assert(GPUBAYES_PART < 4);
GPUBAYES_KERNEL(MapKernel<static_cast<Operation>(GPUBAYES_PART), float>);
GPUBAYES_KERNEL(MapKernel<static_cast<Operation>(GPUBAYES_PART), double>);

}  // namespace gpubayes

#include "device/kernels_end.h"
