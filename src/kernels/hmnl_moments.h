// Sums over respondents of r = beta - mean and of r r'. Centring on the current population mean
// keeps the covariance accurate however large the mean is.
#pragma once

#include "kernels/hmnl_tile.h"

namespace gpubayes::hmnl {

// Adds one patch of a slice's tiles first, first + stride, ... to sums[kPatchSums], lane by lane.
// Entries past the k-th row or column repeat the last one, and are ignored.
template <class Real, int lanes>
GPUBAYES_FN void add_moments(const Pass<ScalarOf<Real>>& pass, int slice, int chain, int patch,
                             int first, int stride, int lane, WideOf<Real>* sums) {
  int patch_row = 0;
  while (triangle(patch_row + 1) <= patch) ++patch_row;
  const int corner[2] = {patch_row * kPatch, (patch - triangle(patch_row)) * kPatch};
  const ScalarOf<Real>* mean = pass.population + chain * (pass.k + triangle(pass.k));
  const Extent<kPatch, true> side{kPatch};

  const int begin = static_cast<int>(Index{pass.tiles} * slice / pass.slices);
  const int end = static_cast<int>(Index{pass.tiles} * (slice + 1) / pass.slices);
  for (int tile = begin + first; tile < end; tile += stride) {
    const Tile<Real, lanes> view{pass, tile, lane};
    const auto beta = view.at(pass.beta, view.state(chain), pass.k);
    const MaskOf<Real> present = view.at(pass.present, tile, 1)[0] > 0;
    const auto residual = [&](int j) {
      const int inside = min(j, pass.k - 1);
      return select(present, beta[inside] - mean[inside], Real(0));
    };
    Real columns[kPatch];
    side.each([&](int j) { columns[j] = residual(corner[1] + j); });
    side.each([&](int i) {
      const Real row = residual(corner[0] + i);
      WideOf<Real>& row_sum = sums[kPatch * kPatch + i];
      row_sum = row_sum + Lanes<Real>::widen(row);
      side.each([&](int j) {
        sums[i * kPatch + j] = sums[i * kPatch + j] + Lanes<Real>::widen(row * columns[j]);
      });
    });
  }
}

template <class Scalar>
GPUBAYES_FN double* patch_sums(const Pass<Scalar>& pass, int slice, int chain, int patch) {
  return pass.moments +
         ((Index{slice} * pass.chains + chain) * patches(pass.k) + patch) * kPatchSums;
}

}  // namespace gpubayes::hmnl
