// A panel's kernels: a warp for each tile, a thread for each unit.
#include "device/kernels_begin.h"

#include "models/panel/kernels/moments.h"
#include "models/panel/kernels/stages.h"

namespace gpubayes::cuda {
namespace {

using panel::kPatchSide;
using panel::kPatchSums;
using panel::Pass;
using panel::Stage;

// Small blocks spread a few hundred tiles evenly over the multiprocessors.
constexpr int kTileThreads = 128;
constexpr int kSumThreads = 128;

template <class Scalar>
__host__ __device__ int warps_per_tile(const Pass<Scalar>& pass) {
  return panel::is_by_chain(pass.stage) ? pass.chains : 1;
}

// Neighbouring warps take the same tile for different chains, and so share its data in the cache.
template <class Scalar, class Body>
__device__ __forceinline__ void on_tile(const Pass<Scalar>& pass, Body body) {
  const Index warp = (Index{blockIdx.x} * blockDim.x + threadIdx.x) / kWarp;
  const int tile = warp / warps_per_tile(pass), lane = threadIdx.x % kWarp;
  if (tile >= pass.tiles) return;
  body(panel::Tile<Scalar, kWarp>{pass, tile, lane}, warp % warps_per_tile(pass));
}

// The update keeps about six vectors in registers. Where they fit in a third of the register file,
// asking for three blocks stops the compiler from spending the rest on loads it could repeat.
template <class Scalar, class Size>
constexpr int kLeastBlocks = Size::kCapacity * sizeof(Scalar) <= 96 ? 3 : 2;

template <class Scalar, class Size>
__global__ void __launch_bounds__(kTileThreads, kLeastBlocks<Scalar, Size>)
    update_kernel(Pass<Scalar> pass) {
  on_tile(pass, [&](auto view, int chain) {
    panel::update_hamiltonian<panel::Logit>(view, Size{pass.k}, chain);
  });
}

template <class Scalar, class Size>
__global__ void __launch_bounds__(kTileThreads, kLeastBlocks<Scalar, Size>)
    propose_kernel(Pass<Scalar> pass) {
  on_tile(pass,
          [&](auto view, int chain) { panel::propose<panel::Logit>(view, Size{pass.k}, chain); });
}

template <class Scalar, class Size>
__global__ void __launch_bounds__(kTileThreads) rolled_kernel(Pass<Scalar> pass) {
  on_tile(pass, [&](auto view, int chain) { panel::run_rolled(view, Size{pass.k}, chain); });
}

// The order of additions is fixed, so a seed gives the same draws on every run.
template <class Scalar>
__global__ void __launch_bounds__(kSumThreads) moments_kernel(Pass<Scalar> pass) {
  __shared__ Scalar by_thread[kPatchSums][kSumThreads + 1];  // the 1 spreads a column over banks
  const int patch = blockIdx.x % pass.patches, group = blockIdx.x / pass.patches;
  const int slice = blockIdx.y, chain = group / pass.components;
  panel::Feature<Scalar> left[kPatchSide], right[kPatchSide];
#pragma unroll
  for (int i = 0; i < kPatchSide; ++i) {
    left[i] = panel::find_feature<kWarp>(pass, chain, pass.corners[patch].row + i);
    right[i] = panel::find_feature<kWarp>(pass, chain, pass.corners[patch].column + i);
  }
  Scalar sums[kPatchSums] = {};
  panel::add_moments<Scalar, kWarp, kPatchSide, kPatchSide>(
      pass, chain, group % pass.components, left, right,
      pass.slice_tiles[slice] + threadIdx.x / kWarp, pass.slice_tiles[slice + 1],
      kSumThreads / kWarp, threadIdx.x % kWarp, sums);
#pragma unroll
  for (int i = 0; i < kPatchSums; ++i) by_thread[i][threadIdx.x] = sums[i];
  __syncthreads();
  if (threadIdx.x >= kPatchSums) return;
  double totals[4] = {};
#pragma unroll 16
  for (int t = 0; t < kSumThreads; ++t) totals[t % 4] += by_thread[threadIdx.x][t];
  pass.moments[pass.patch_at(group, slice, patch) + threadIdx.x] =
      (totals[0] + totals[1]) + (totals[2] + totals[3]);
}

template <class Scalar>
void launch_tiles(void (*kernel)(Pass<Scalar>), const Pass<Scalar>& pass, cudaStream_t stream) {
  const int threads = occupancy(kernel, kTileThreads).threads;
  const Index warps = Index{pass.tiles} * warps_per_tile(pass);
  launch_grid(kernel, divide_up(warps * kWarp, threads), threads, stream, pass);
}

template <class Scalar>
void launch_panel(const Pass<Scalar>& pass, cudaStream_t stream) {
  if (pass.stage == Stage::kMoments) {
    const dim3 grid(pass.patches * pass.chains * pass.components, pass.slices);
    return launch_grid(&moments_kernel<Scalar>, grid, kSumThreads, stream, pass);
  }
  if (panel::is_unrolled(pass)) {
    return with_extent<panel::kMostInRegisters, panel::kMaxCoefficients>(pass.k, [&](auto size) {
      using Size = decltype(size);
      const bool updating = pass.stage == Stage::kUpdate;
      launch_tiles(updating ? &update_kernel<Scalar, Size> : &propose_kernel<Scalar, Size>, pass,
                   stream);
    });
  }
  // CUDA reserves a kernel's stack for every thread that the GPU can hold, so small is cheaper.
  using Small = Extent<panel::kMostInRegisters, false>;
  using Large = Extent<panel::kMaxCoefficients, false>;
  launch_tiles(
      pass.k <= Small::kCapacity ? &rolled_kernel<Scalar, Small> : &rolled_kernel<Scalar, Large>,
      pass, stream);
}

}  // namespace
}  // namespace gpubayes::cuda

namespace gpubayes {
namespace panel {

template <class Scalar>
void launch_pieces(const Pass<Scalar>& pass, cuda::Stream stream) {
  cuda::launch_panel(pass, stream);
}

}  // namespace panel

GPUBAYES_KERNEL(panel::Pass<float>);
GPUBAYES_KERNEL(panel::Pass<double>);

}  // namespace gpubayes

#include "device/kernels_end.h"
