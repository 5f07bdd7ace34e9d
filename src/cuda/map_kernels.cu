// The elementwise kernels.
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
__global__ void __launch_bounds__(kMostThreads) map_kernel(MapBlock<Scalar> block, int* has_nan) {
  const int start = blockIdx.x * blockDim.x + threadIdx.x;
  if (Map<Family, operation, Scalar>::run(block, start, gridDim.x * blockDim.x)) *has_nan = 1;
}

template <class Scalar>
struct GpuLauncher {
  using Pointer = void (*)(const MapBlock<Scalar>&, int*, cudaStream_t);

  template <template <class> class Family, Operation operation>
  static void run(const MapBlock<Scalar>& block, int* has_nan, cudaStream_t queue) {
    const auto kernel = &map_kernel<Family, operation, Scalar>;
    const Occupancy full = occupancy(kernel, kMostThreads);
    const int blocks = std::min<Index>(full.blocks, divide_up(block.count, full.threads));
    launch(kernel, blocks, full.threads, queue, block, has_nan);
  }
};

}  // namespace

template <class Scalar>
void launch_map(int family, Operation operation, const MapBlock<Scalar>& block, int* has_nan,
                cudaStream_t queue) {
  Families::find<GpuLauncher, Scalar>(family, operation)(block, has_nan, queue);
}

template void launch_map(int, Operation, const MapBlock<float>&, int*, cudaStream_t);
template void launch_map(int, Operation, const MapBlock<double>&, int*, cudaStream_t);

}  // namespace gpubayes::cuda
