// The elementwise kernels for the operation GPUBAYES_OPERATION.
#include <algorithm>

#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "kernels/map/families.h"
#include "kernels/map/map.h"
#include "runtime/parallel.h"

namespace gpubayes::cuda {
namespace {

constexpr int kMostThreads = 256;
// Blocks do not finish together, so many waves of them keep the GPU fuller than one does. A thread
// still gets enough elements to pay for setting up its distribution.
constexpr Index kMostWaves = 16, kLeastElements = 32;

// Cheap quantiles and draws are bound by instruction issue, and run faster when the compiler may
// spend registers on their constants. Promising it one block does that; 0 leaves it to choose.
constexpr int promised_blocks(Costs costs, Operation operation) {
  const bool cheap = (operation == Operation::kQuantile && costs.quantile <= 5) ||
                     (operation == Operation::kDraw && costs.draw <= 5);
  return cheap ? 1 : 0;
}

template <template <class> class Family, Operation operation, class Scalar>
__global__ void __launch_bounds__(kMostThreads,
                                  promised_blocks(Family<Scalar>::traits.costs, operation))
    map_kernel(MapBlock<Scalar> block, int* flagged) {
  const int start = blockIdx.x * blockDim.x + threadIdx.x;
  if (Map<Family, operation, Scalar>::run(block, start, gridDim.x * blockDim.x)) *flagged = 1;
}

template <Operation operation, class Scalar>
struct GpuLauncher {
  using Pointer = void (*)(const MapBlock<Scalar>&, int*, cudaStream_t);

  template <template <class> class Family>
  static void run(const MapBlock<Scalar>& block, int* flagged, cudaStream_t queue) {
    const auto kernel = &map_kernel<Family, operation, Scalar>;
    const Occupancy full = occupancy(kernel, kMostThreads);
    const Index needed = divide_up(block.count, full.threads);
    const Index blocks = std::min(
        needed, std::clamp<Index>(needed / kLeastElements, full.blocks, kMostWaves * full.blocks));
    launch(kernel, blocks, full.threads, queue, block, flagged);
  }
};

}  // namespace

template <Operation operation, class Scalar>
void launch_operation(int family, const MapBlock<Scalar>& block, int* flagged, cudaStream_t queue) {
  Families::find<GpuLauncher<operation, Scalar>, Scalar>(family)(block, flagged, queue);
}

constexpr auto kOperation = static_cast<Operation>(GPUBAYES_OPERATION);
template void launch_operation<kOperation>(int, const MapBlock<float>&, int*, cudaStream_t);
template void launch_operation<kOperation>(int, const MapBlock<double>&, int*, cudaStream_t);

}  // namespace gpubayes::cuda
