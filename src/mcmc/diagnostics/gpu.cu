// Runs DiagnosticsKernel on the GPU, with a block for each piece.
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

struct RankingTeam : cuda::DenseTeam {
  // This is a merge sort, in which each entry finds its own place by searching the other run.
  __device__ __noinline__ static void sort(Ranked* entries, int count, Ranked* spare) {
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

  __device__ static void sort_distances(Ranked* sorted, int count, double centre, Ranked* to) {
    each(count, [&](int i) { to[i] = {abs(sorted[i].value - centre), sorted[i].position}; });
    sort(to, count, sorted);
  }

  template <class Score>
  __device__ static void each_rank(const Ranked* sorted, int count, double* to, Score score) {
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
};

__global__ void __launch_bounds__(RankingTeam::kThreads, 2)
    diagnostics_kernel(const __grid_constant__ DiagnosticsKernel kernel) {
  diagnose_piece(kernel, RankingTeam(), blockIdx.x);
}

}  // namespace

inline void launch_pieces(const DiagnosticsKernel& kernel, cuda::Stream stream) {
  cuda::launch_grid(&diagnostics_kernel, kernel.pieces(), RankingTeam::kThreads, stream, kernel);
}

GPUBAYES_KERNEL(DiagnosticsKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
