// The elementwise kernels for the operation GPUBAYES_OPERATION.
#include <algorithm>

#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "kernels/families.h"
#include "kernels/map.h"
#include "runtime/parallel.h"

namespace gpubayes::cuda {
namespace {

constexpr int kMostThreads = 256;

template <template <class> class Family, Operation operation, class Scalar>
__global__ void __launch_bounds__(kMostThreads) map_kernel(MapBlock<Scalar> block, int* flagged) {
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
    const int blocks = std::min<Index>(full.blocks, divide_up(block.count, full.threads));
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
