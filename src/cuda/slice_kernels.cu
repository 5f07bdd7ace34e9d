// The kernels of resident vectors that give a block to each slice. They use CUB's collectives for a
// block, because its scans of a whole vector do not add in a fixed order.
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "cuda/launches.h"
#include "cuda/occupancy.cuh"
#include "cuda/tiles.cuh"
#include "kernels/vector/elements.h"
#include "kernels/vector/folds.h"

namespace gpubayes::cuda {
namespace {

using namespace vec;
constexpr int kItems = Slices::kStep / kTileThreads;

// body(share, values) for each tile of the block's slice. With a stride of 1 a thread has
// neighbouring elements.
template <int stride, class Body>
__device__ __forceinline__ void each_tile(Span source, Body body) {
  const Slices slices{source.length};
  const Index end = slices.end(blockIdx.x), offset = threadIdx.x * (stride == 1 ? kItems : 1);
  for (Index tile = slices.begin(blockIdx.x); tile < end; tile += Slices::kStep) {
    const Share<kItems, stride> share{tile + offset, end};
    double values[kItems];
    share.load(source, values);
    body(share, values);
  }
}

template <class F>
__global__ void __launch_bounds__(kTileThreads) reduce_kernel(Reduce task, F fold) {
  using Reducer = cub::BlockReduce<Tally<double>, kTileThreads>;
  __shared__ typename Reducer::TempStorage storage;
  Tally<double> tally = empty_tally<F>();
  each_tile<kTileThreads>(task.source, [&](auto share, auto& values) {
    share.each([&](int k, Index /*i*/) { absorb(fold, tally, values[k]); });
  });
  tally = Reducer(storage).Reduce(tally, Merge<F>());
  if (threadIdx.x == 0) task.tallies[blockIdx.x] = tally;
}

// The tallies are in the host's memory, so one thread reads for all.
template <class T, class Read>
__device__ __forceinline__ T read_once(Read read) {
  __shared__ T value;
  if (threadIdx.x == 0) value = read();
  __syncthreads();
  return value;
}

template <class F>
__global__ void __launch_bounds__(kTileThreads) scan_kernel(Scan task, F fold) {
  using Scanner = cub::BlockScan<Tally<double>, kTileThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scanner::TempStorage storage;
  // Neighbouring threads read and write neighbours, but each adds up a run of its own.
  using Exchange = cub::BlockExchange<double, kTileThreads, kItems>;
  __shared__ typename Exchange::TempStorage exchanged;
  auto before = read_once<Tally<double>>([&] { return task.before[blockIdx.x]; });
  each_tile<kTileThreads>(task.source, [&](auto share, auto& values) {
    const Share<kItems, 1> run{share.first + threadIdx.x * (kItems - 1), share.end};
    Exchange(exchanged).StripedToBlocked(values, values);
    Tally<double> tally = empty_tally<F>(), all = tally;
    run.each([&](int k, Index /*i*/) { absorb(fold, tally, values[k]); });
    Scanner(storage).ExclusiveScan(tally, tally, before, Merge<F>(), all);
    before = Merge<F>()(before, all);
    run.each([&](int k, Index /*i*/) {
      absorb(fold, tally, values[k]);
      values[k] = running_value<F>(tally, task.second);
    });
    __syncthreads();
    Exchange(exchanged).BlockedToStriped(values, values);
    share.store(task.result, values);
    __syncthreads();
  });
}

__global__ void __launch_bounds__(kTileThreads) select_kernel(Select task) {
  using Scanner = cub::BlockScan<int, kTileThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scanner::TempStorage storage;
  // The tile's chosen elements are listed, so that neighbouring threads then copy neighbours.
  __shared__ short chosen[Slices::kStep];
  auto next = read_once<Index>([&] { return first_kept(task, blockIdx.x); });
  each_tile<1>(task.mask, [&](auto share, auto& masks) {
    int place = 0, all = 0;
    repeat<kItems>([&](int k) { place += masks[k] != 0 ? 1 : 0; });
    Scanner(storage).ExclusiveSum(place, place, all);
    const int own = static_cast<int>(threadIdx.x) * kItems;
    repeat<kItems>([&](int k) {
      if (masks[k] != 0) chosen[place++] = static_cast<short>(own + k);
    });
    __syncthreads();
    for (int j = static_cast<int>(threadIdx.x); j < all; j += kTileThreads) {
      const Index i = share.first - own + chosen[j];
      task.result.set(next + j, kept(task, i, task.mask.get(i)));
    }
    next += all;
    __syncthreads();
  });
}

// Sums of whole numbers are exact, so their order does not matter.
__global__ void __launch_bounds__(kTileThreads) count_kernel(Count task) {
  constexpr int kNear = 4096;
  __shared__ unsigned near[kNear];
  const Index bins = min<Index>(task.breaks.length + 1, kNear);
  for (Index bin = threadIdx.x; bin < bins; bin += kTileThreads) near[bin] = 0;
  __syncthreads();
  each_tile<kTileThreads>(task.source, [&](auto share, auto& values) {
    share.each([&](int k, Index /*i*/) {
      if (is_nan(values[k])) return;
      const Index bin = count_below(task.breaks, values[k], task.inclusive);
      if (bin < kNear) {
        atomicAdd(near + bin, 1U);
      } else {
        atomicAdd(task.counts + bin, 1.0);
      }
    });
  });
  __syncthreads();
  for (Index bin = threadIdx.x; bin < bins; bin += kTileThreads) {
    if (near[bin] > 0) atomicAdd(task.counts + bin, static_cast<double>(near[bin]));
  }
}

template <class... Arguments>
void launch_slices(void (*kernel)(Arguments...), Span over, cudaStream_t queue,
                   Arguments... arguments) {
  launch(kernel, Slices{over.length}.count(), kTileThreads, queue, arguments...);
}

}  // namespace

void launch_vector(const Reduce& task, int* /*found*/, cudaStream_t queue) {
  with_fold(task, [&](auto fold) {
    launch_slices(&reduce_kernel<decltype(fold)>, task.source, queue, task, fold);
  });
}

void launch_vector(const Scan& task, int* /*found*/, cudaStream_t queue) {
  with_running_fold(task.fold, [&](auto fold) {
    launch_slices(&scan_kernel<decltype(fold)>, task.source, queue, task, fold);
  });
}

void launch_vector(const Select& task, int* /*found*/, cudaStream_t queue) {
  launch_slices(&select_kernel, task.mask, queue, task);
}

void launch_vector(const Count& task, int* /*found*/, cudaStream_t queue) {
  launch_slices(&count_kernel, task.source, queue, task);
}

}  // namespace gpubayes::cuda
