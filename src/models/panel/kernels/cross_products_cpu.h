// Does a piece of CrossProductKernel on the CPU.
#pragma once

#include "models/panel/kernels/cross_products.h"

namespace gpubayes::panel {

// Adds the tiles from `begin` up to `end` to one submatrix's `totals`. It skips the parts that lie
// wholly above the diagonal or outside the matrix.
template <class Real>
GPUBAYES_CPU_OUTLINE void add_submatrix(const CrossProductKernel<ScalarOf<Real>>& kernel, int group,
                                        Submatrix corner, int begin, int end, double* totals) {
  constexpr int kRows = 3, kColumns = 2;  // The sums of such a part fill 12 of 16 AVX2 registers.
  const int chain = group / kernel.components;
  Feature<ScalarOf<Real>> left[kSubmatrixSide], right[kSubmatrixSide];
  find_features<Real::kWidth>(kernel, chain, corner, left, right);
  for (int i = 0; i < kSubmatrixSide && corner.row + i < kernel.features(); i += kRows) {
    const int columns = min(kernel.inputs(), corner.row + i + kRows) - corner.column;
    for (int j = 0; j < min(kSubmatrixSide, columns); j += kColumns) {
      Real sums[kRows * kColumns] = {};
      add_cross_products<Real, Real::kWidth, kRows, kColumns>(
          kernel, chain, group % kernel.components, left + i, right + j, begin, end, 1, 0, sums);
      repeat<kRows * kColumns>([&](int s) {
        totals[(i + s / kColumns) * kSubmatrixSide + j + s % kColumns] +=
            sum_lanes(Lanes<Real>::widen(sums[s]));
      });
    }
  }
}

template <class Scalar, class Group>
GPUBAYES_FN void perform(const CrossProductKernel<Scalar>& kernel, Group /*group*/, Index piece) {
  constexpr int kCachedTiles = 48;  // These stay in the cache from one submatrix to the next.
  const int group = static_cast<int>(piece / kernel.chunks);
  const int chunk = static_cast<int>(piece % kernel.chunks);
  double* totals = kernel.sums + kernel.sums_at(group, chunk, 0);
  for (int i = 0; i < kernel.submatrices * kSubmatrixSize; ++i) totals[i] = 0;
  const int end = kernel.chunk_tiles[chunk + 1];
  for (int begin = kernel.chunk_tiles[chunk]; begin < end; begin += kCachedTiles) {
    for (int submatrix = 0; submatrix < kernel.submatrices; ++submatrix) {
      add_submatrix<typename Group::template Real<Scalar>>(
          kernel, group, kernel.corners[submatrix], begin, min(begin + kCachedTiles, end),
          kernel.sums + kernel.sums_at(group, chunk, submatrix));
    }
  }
}

}  // namespace gpubayes::panel
