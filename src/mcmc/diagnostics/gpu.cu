// Runs DiagnosticsKernel on the GPU, with a block for each piece or the whole grid for one.
#include <cooperative_groups.h>

#include "device/kernels_begin.h"

#include "mcmc/dense/gpu_team.cuh"
#include "mcmc/diagnostics/statistics.h"

namespace gpubayes {
namespace {

// Returns how many of the sorted entries are below the value, or at most the value if `inclusive`.
__device__ int count_below(const Ranked* sorted, int count, double value, bool inclusive) {
  int low = 0;
  while (low < count) {
    const int middle = (low + count) / 2;
    const double other = sorted[middle].value;
    if (other < value || (inclusive && other == value)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

class RankingTeam {
 public:
  static constexpr int kThreads = cuda::DenseTeam::kThreads;

  __device__ explicit RankingTeam(const DiagnosticsKernel& kernel)
      : block_sums_(kernel.sharing_blocks > 0 ? kernel.block_sums : nullptr) {}

  __device__ bool is_grid() const { return block_sums_ != nullptr; }

  template <class Body>
  __device__ void each(int count, Body body) const {
#pragma unroll 1
    for (int i = rank(); i < count; i += threads()) body(i);
    wait();
  }
  template <class Body>
  __device__ void each(int rows, int columns, Body body) const {
    each(rows * columns, [&](int i) { body(i % rows, i / rows); });
  }

  template <class Term>
  __device__ double sum(int count, Term term) const {
    double total = 0;
#pragma unroll 1
    for (int i = rank(); i < count; i += threads()) total += term(i);
    return add_up(total);
  }
  template <class Term>
  __device__ double sum(int rows, int columns, Term term) const {
    return sum(rows * columns, [&](int i) { return term(i % rows, i / rows); });
  }

  // This is a merge sort, in which each entry finds its own place by searching the other run.
  __device__ __noinline__ void sort(Ranked* entries, int count, Ranked* spare) const {
    Ranked *from = entries, *to = spare;
    for (int width = 1; width < count; width *= 2) {
      each(count, [&](int i) {
        const int own = i & -width, other = own ^ width;
        const int length = ::max(::min(width, count - other), 0);
        to[i - own + ::min(own, other) +
           count_below(from + other, length, from[i].value, other < own)] = from[i];
      });
      from = to;
      to = to == spare ? entries : spare;
    }
    if (from != entries) each(count, [&](int i) { entries[i] = from[i]; });
  }

  __device__ void sort_distances(Ranked* sorted, int count, double centre, Ranked* to) const {
    each(count, [&](int i) { to[i] = {abs(sorted[i].value - centre), sorted[i].position}; });
    sort(to, count, sorted);
  }

  template <class Score>
  __device__ void each_rank(const Ranked* sorted, int count, double* to, Score score) const {
    each(count, [&](int i) {
      const double value = sorted[i].value;
      to[sorted[i].position] =
          score(count_below(sorted, i, value, false) + count_below(sorted, count, value, true) - 1);
    });
  }

  __device__ static const double* long_lags(const double* /*centred*/, Index /*rows*/,
                                            Index /*columns*/) {
    return nullptr;
  }

 private:
  __device__ int rank() const { return (is_grid() ? blockIdx.x * kThreads : 0) + threadIdx.x; }
  __device__ int threads() const { return is_grid() ? gridDim.x * kThreads : kThreads; }

  __device__ __noinline__ void wait() const {
    if (is_grid()) return cooperative_groups::this_grid().sync();
    __syncthreads();
  }

  // Every thread gets the same total.
  __device__ __noinline__ double add_up(double value) const {
    value = cuda::DenseTeam::sum(kThreads, [&](int /*thread*/) { return value; });
    if (!is_grid()) return value;
    if (threadIdx.x == 0) block_sums_[blockIdx.x] = value;
    wait();
    value = cuda::DenseTeam::sum(gridDim.x, [&](int block) { return block_sums_[block]; });
    wait();
    return value;
  }

  double* block_sums_;
};

__global__ void __launch_bounds__(RankingTeam::kThreads,
                                  DiagnosticsKernel::kBlocksPerMultiprocessor)
    diagnostics_kernel(const __grid_constant__ DiagnosticsKernel kernel) {
  const RankingTeam team(kernel);
  diagnose_piece(kernel, team, team.is_grid() ? 0 : blockIdx.x);
}

}  // namespace

inline void launch_pieces(const DiagnosticsKernel& kernel, cuda::Stream stream) {
  if (kernel.sharing_blocks > 0) {
    return cuda::launch_together(&diagnostics_kernel, kernel.sharing_blocks, RankingTeam::kThreads,
                                 stream, kernel);
  }
  cuda::launch_grid(&diagnostics_kernel, kernel.pieces(), RankingTeam::kThreads, stream, kernel);
}

GPUBAYES_KERNEL(DiagnosticsKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
