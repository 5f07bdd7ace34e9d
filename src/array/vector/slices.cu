// The kernels of resident vectors that give a block to each slice. They use CUB's collectives for a
// block, because its scans of a whole vector do not add in a fixed order.
#include "device/kernels_begin.h"

#include <cub/block/block_exchange.cuh>
#include <cub/block/block_scan.cuh>

#include "array/vector/elements.h"
#include "array/vector/folds.h"
#include "array/vector/tiles.cuh"

namespace gpubayes::vec {
namespace {

constexpr int kItems = Slices::kStep / kBlockThreads;

// Calls body(share, values) for each tile of the block's slice. With a stride of 1 a thread has
// neighbouring elements.
template <int stride, class Body>
__device__ __forceinline__ void each_tile(Span source, Body body) {
  const Slices slices = Slices::of(source.length);
  const Index end = slices.end(blockIdx.x), offset = threadIdx.x * (stride == 1 ? kItems : 1);
  for (Index tile = slices.begin(blockIdx.x); tile < end; tile += Slices::kStep) {
    const Share<kItems, stride> share{tile + offset, end};
    double values[kItems];
    share.load(source, values);
    body(share, values);
  }
}

template <class F>
__global__ void __launch_bounds__(kBlockThreads) reduce_kernel(Reduce kernel, F fold) {
  Accumulator<double> accumulator = empty_accumulator<F>();
  each_share<kItems>(kernel.slices, [&](auto share) {
    double values[kItems];
    share.load(kernel.source, values);
    share.each([&](int k, Index /*i*/) { absorb(fold, accumulator, values[k]); });
  });
  merge_block<F>(accumulator, kernel.accumulators + blockIdx.x);
}

// The accumulators are in the host's memory, so one thread reads for all.
template <class T, class Read>
__device__ __forceinline__ T read_once(Read read) {
  __shared__ T value;
  if (threadIdx.x == 0) value = read();
  __syncthreads();
  return value;
}

template <class F>
__global__ void __launch_bounds__(kBlockThreads) scan_kernel(Scan kernel, F fold) {
  using Scanner = cub::BlockScan<Accumulator<double>, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scanner::TempStorage storage;
  // Neighbouring threads read and write neighbours, but each adds up a run of its own.
  using Exchange = cub::BlockExchange<double, kBlockThreads, kItems>;
  __shared__ typename Exchange::TempStorage exchanged;
  auto before = read_once<Accumulator<double>>([&] { return kernel.before[blockIdx.x]; });
  each_tile<kBlockThreads>(kernel.source, [&](auto share, auto& values) {
    const Share<kItems, 1> run{share.first + threadIdx.x * (kItems - 1), share.end};
    Exchange(exchanged).StripedToBlocked(values, values);
    Accumulator<double> accumulator = empty_accumulator<F>(), all = accumulator;
    run.each([&](int k, Index /*i*/) { absorb(fold, accumulator, values[k]); });
    Scanner(storage).ExclusiveScan(accumulator, accumulator, before, Merge<F>(), all);
    before = Merge<F>()(before, all);
    run.each([&](int k, Index /*i*/) {
      absorb(fold, accumulator, values[k]);
      values[k] = running_value<F>(accumulator, kernel.second);
    });
    __syncthreads();
    Exchange(exchanged).BlockedToStriped(values, values);
    share.store(kernel.result, values);
    __syncthreads();
  });
}

__global__ void __launch_bounds__(kBlockThreads) select_kernel(Select kernel) {
  using Scanner = cub::BlockScan<int, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scanner::TempStorage storage;
  // The tile's chosen elements are listed, so that neighbouring threads then copy neighbours.
  __shared__ short chosen[Slices::kStep];
  auto next = read_once<Index>([&] { return first_kept(kernel, blockIdx.x); });
  each_tile<1>(kernel.mask, [&](auto share, auto& masks) {
    int place = 0, all = 0;
    repeat<kItems>([&](int k) { place += masks[k] != 0 ? 1 : 0; });
    Scanner(storage).ExclusiveSum(place, place, all);
    const int own = static_cast<int>(threadIdx.x) * kItems;
    repeat<kItems>([&](int k) {
      if (masks[k] != 0) chosen[place++] = static_cast<short>(own + k);
    });
    __syncthreads();
    for (int j = static_cast<int>(threadIdx.x); j < all; j += kBlockThreads) {
      const Index i = share.first - own + chosen[j];
      kernel.result.set(next + j, kept(kernel, i, kernel.mask.get(i)));
    }
    next += all;
    __syncthreads();
  });
}

// Sums of whole numbers are exact, so their order does not matter.
__global__ void __launch_bounds__(kBlockThreads) count_kernel(Count kernel) {
  constexpr int kNear = 4096;
  __shared__ unsigned near[kNear];
  const Index bins = min<Index>(kernel.breaks.length + 1, kNear);
  for (Index bin = threadIdx.x; bin < bins; bin += kBlockThreads) near[bin] = 0;
  __syncthreads();
  each_tile<kBlockThreads>(kernel.source, [&](auto share, auto& values) {
    share.each([&](int k, Index /*i*/) {
      if (is_nan(values[k])) return;
      const Index bin = count_below(kernel.breaks, values[k], kernel.inclusive);
      if (bin < kNear) {
        atomicAdd(near + bin, 1U);
      } else {
        atomicAdd(kernel.counts + bin, 1.0);
      }
    });
  });
  __syncthreads();
  for (Index bin = threadIdx.x; bin < bins; bin += kBlockThreads) {
    if (near[bin] > 0) atomicAdd(kernel.counts + bin, static_cast<double>(near[bin]));
  }
}

template <class... Arguments>
void launch_slices(void (*kernel)(Arguments...), Span over, cuda::Stream stream,
                   Arguments... arguments) {
  cuda::launch_grid(kernel, Slices::of(over.length).count(), kBlockThreads, stream, arguments...);
}

}  // namespace

void launch_pieces(const Reduce& kernel, cuda::Stream stream) {
  with_fold(kernel.folding, [&](auto fold) {
    cuda::launch_grid(&reduce_kernel<decltype(fold)>, kernel.slices.count(), kBlockThreads, stream,
                      kernel, fold);
  });
}

void launch_pieces(const Scan& kernel, cuda::Stream stream) {
  with_running_fold({kernel.fold}, [&](auto fold) {
    launch_slices(&scan_kernel<decltype(fold)>, kernel.source, stream, kernel, fold);
  });
}

void launch_pieces(const Select& kernel, cuda::Stream stream) {
  launch_slices(&select_kernel, kernel.mask, stream, kernel);
}

void launch_pieces(const Count& kernel, cuda::Stream stream) {
  launch_slices(&count_kernel, kernel.source, stream, kernel);
}

}  // namespace gpubayes::vec

namespace gpubayes {

GPUBAYES_KERNEL(vec::Reduce);
GPUBAYES_KERNEL(vec::Scan);
GPUBAYES_KERNEL(vec::Select);
GPUBAYES_KERNEL(vec::Count);

}  // namespace gpubayes

#include "device/kernels_end.h"
