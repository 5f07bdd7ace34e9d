// The hierarchical logit's kernels: a warp for each tile, a thread for each respondent.
#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "kernels/hmnl_metric.h"
#include "kernels/hmnl_moments.h"
#include "kernels/hmnl_update.h"
#include "runtime/parallel.h"

namespace gpubayes::cuda {
namespace {

using hmnl::Pass;
using hmnl::Stage;

// Small blocks spread a few hundred tiles evenly over the multiprocessors.
constexpr int kTileThreads = 128;
constexpr int kSumThreads = 256;

__device__ Index warp_number() { return (Index{blockIdx.x} * blockDim.x + threadIdx.x) / kWarp; }
__device__ int lane_number() { return threadIdx.x % kWarp; }

// The update keeps about six vectors in registers. Where they fit in a third of the register file,
// asking for three blocks stops the compiler from spending the rest on loads it could repeat.
template <class Scalar, class Size>
constexpr int kUpdateBlocks = Size::kCapacity * sizeof(Scalar) <= 96 ? 3 : 2;

// Neighbouring warps take the same tile for different chains, and so share its data in the cache.
template <class Scalar, class Size>
__global__ void __launch_bounds__(kTileThreads, kUpdateBlocks<Scalar, Size>)
    update_kernel(Pass<Scalar> pass) {
  const int tile = warp_number() / pass.chains, chain = warp_number() % pass.chains;
  if (tile >= pass.tiles) return;
  hmnl::update(hmnl::Tile<Scalar, kWarp>{pass, tile, lane_number()}, Size{pass.k}, chain);
}

template <class Scalar, int capacity>
__global__ void __launch_bounds__(kTileThreads) metric_kernel(Pass<Scalar> pass) {
  if (warp_number() >= pass.tiles) return;
  const hmnl::Tile<Scalar, kWarp> view{pass, static_cast<int>(warp_number()), lane_number()};
  if (pass.stage == Stage::kCurvature) {
    hmnl::add_curvature(view, Extent<capacity, false>{pass.k});
  } else {
    hmnl::build_metric(view);
  }
}

// The order of additions is fixed, so a seed gives the same draws on every run.
template <class Scalar>
__global__ void __launch_bounds__(kSumThreads) moments_kernel(Pass<Scalar> pass) {
  constexpr int kWarps = kSumThreads / kWarp;
  __shared__ double by_warp[kWarps][hmnl::kPatchSums];
  const int patch = blockIdx.x, chain = blockIdx.y, slice = blockIdx.z, warp = threadIdx.x / kWarp;
  double sums[hmnl::kPatchSums] = {};
  hmnl::add_moments<Scalar, kWarp>(pass, slice, chain, patch, warp, kWarps, lane_number(), sums);
#pragma unroll
  for (int i = 0; i < hmnl::kPatchSums; ++i) {
    for (int gap = kWarp / 2; gap > 0; gap /= 2) sums[i] += __shfl_down_sync(~0U, sums[i], gap);
    if (lane_number() == 0) by_warp[warp][i] = sums[i];
  }
  __syncthreads();
  if (threadIdx.x >= hmnl::kPatchSums) return;
  double total = 0;
  for (const auto& partial : by_warp) total += partial[threadIdx.x];
  hmnl::patch_sums(pass, slice, chain, patch)[threadIdx.x] = total;
}

template <class Scalar>
void launch_warps(void (*kernel)(Pass<Scalar>), Index warps, const Pass<Scalar>& pass,
                  cudaStream_t queue) {
  const int threads = occupancy(kernel, kTileThreads).threads;
  launch(kernel, divide_up(warps * kWarp, threads), threads, queue, pass);
}

}  // namespace

template <class Scalar>
void launch_hmnl(const Pass<Scalar>& pass, cudaStream_t queue) {
  if (pass.stage == Stage::kMoments) {
    const dim3 grid(hmnl::patches(pass.k), pass.chains, pass.slices);
    return launch(&moments_kernel<Scalar>, grid, kSumThreads, queue, pass);
  }
  with_extent<hmnl::kMostInRegisters, hmnl::kMaxCoefficients>(pass.k, [&](auto size) {
    using Size = decltype(size);
    if (pass.stage == Stage::kUpdate) {
      launch_warps(&update_kernel<Scalar, Size>, Index{pass.tiles} * pass.chains, pass, queue);
    } else {
      launch_warps(&metric_kernel<Scalar, Size::kCapacity>, pass.tiles, pass, queue);
    }
  });
}

template void launch_hmnl(const Pass<float>&, cudaStream_t);
template void launch_hmnl(const Pass<double>&, cudaStream_t);

}  // namespace gpubayes::cuda
