// A panel's kernels for one instruction set.
#include "device/kernels_begin.h"

#include "models/panel/kernels/moments.h"
#include "models/panel/kernels/stages.h"

namespace gpubayes {
namespace {

using panel::kPatchSide;
using panel::Pass;

template <class Scalar>
using View = panel::Tile<simd::Pack<Scalar>, simd::Pack<Scalar>::kWidth>;

using Rolled = Extent<panel::kMaxCoefficients, false>;

// The vectors outnumber the registers anyway, so one rolled likelihood serves every extent.
struct Logit {
  template <class Scalar, class Real>
  __attribute__((flatten, noinline)) static WideOf<Real> rolled(const View<Scalar>& view, int chain,
                                                                const Real* beta, Real* gradient,
                                                                bool with_value) {
    return panel::Logit::evaluate(view, Rolled{view.pass.k}, chain, beta, gradient, with_value);
  }
  template <class Tile, class Size, class Real>
  static WideOf<Real> evaluate(const Tile& view, Size /*size*/, int chain, const Real* beta,
                               Real* gradient, bool with_value) {
    return rolled<ScalarOf<Real>>(view, chain, beta, gradient, with_value);
  }
};

// All chains in turn, while the tile's data are in the cache.
template <class Scalar, class Size>
__attribute__((flatten, noinline)) void update_tile(const View<Scalar>& view, Size size) {
  for (int chain = 0; chain < view.pass.chains; ++chain) {
    panel::update_hamiltonian<Logit>(view, size, chain);
  }
}

template <class Scalar, class Size>
__attribute__((flatten, noinline)) void propose_tile(const View<Scalar>& view, Size size) {
  for (int chain = 0; chain < view.pass.chains; ++chain) {
    panel::propose<Logit>(view, size, chain);
  }
}

// A patch is summed in parts that fit the registers.
template <class Scalar>
__attribute__((flatten)) void add_patch(const Pass<Scalar>& pass, int group, panel::Patch corner,
                                        int begin, int end, double* totals) {
  using Real = simd::Pack<Scalar>;
  constexpr int kRows = 3, kColumns = 2;
  const int chain = group / pass.components;
  panel::Feature<Scalar> left[kPatchSide], right[kPatchSide];
  for (int i = 0; i < kPatchSide; ++i) {
    left[i] = panel::find_feature<Real::kWidth>(pass, chain, corner.row + i);
    right[i] = panel::find_feature<Real::kWidth>(pass, chain, corner.column + i);
  }
  for (int i = 0; i < kPatchSide && corner.row + i < pass.features(); i += kRows) {
    const int columns = min(pass.inputs(), corner.row + i + kRows) - corner.column;
    for (int j = 0; j < min(kPatchSide, columns); j += kColumns) {
      Real sums[kRows * kColumns] = {};
      panel::add_moments<Real, Real::kWidth, kRows, kColumns>(
          pass, chain, group % pass.components, left + i, right + j, begin, end, 1, 0, sums);
      GPUBAYES_UNROLL
      for (int s = 0; s < kRows * kColumns; ++s) {
        totals[(i + s / kColumns) * kPatchSide + j + s % kColumns] +=
            sum_lanes(Lanes<Real>::widen(sums[s]));
      }
    }
  }
}

template <class Scalar>
void sum_slice(const Pass<Scalar>& pass, int group, int slice) {
  constexpr int kRun = 48;  // tiles, which stay in the cache from one patch to the next
  double* totals = pass.moments + pass.patch_at(group, slice, 0);
  for (int i = 0; i < pass.patches * panel::kPatchSums; ++i) totals[i] = 0;
  const int end = pass.slice_tiles[slice + 1];
  for (int begin = pass.slice_tiles[slice]; begin < end; begin += kRun) {
    for (int patch = 0; patch < pass.patches; ++patch) {
      add_patch(pass, group, pass.corners[patch], begin, min(begin + kRun, end),
                pass.moments + pass.patch_at(group, slice, patch));
    }
  }
}

template <class Scalar>
void run_panel(const Pass<Scalar>& pass, int item) {
  if (pass.stage == panel::Stage::kMoments) {
    return sum_slice(pass, item / pass.slices, item % pass.slices);
  }
  const View<Scalar> view{pass, item, 0};
  if (panel::is_unrolled(pass)) {
    return with_extent<16, panel::kMaxCoefficients>(pass.k, [&](auto size) {
      pass.stage == panel::Stage::kUpdate ? update_tile(view, size) : propose_tile(view, size);
    });
  }
  for (int chain = 0; chain < (panel::is_by_chain(pass.stage) ? pass.chains : 1); ++chain) {
    panel::run_rolled(view, Rolled{pass.k}, chain);
  }
}

}  // namespace

namespace panel {

template <class Scalar>
void run_pieces(const Pass<Scalar>& pass, simd::ThreadGroup /*group*/, Index begin, Index end) {
  for (Index piece = begin; piece < end; ++piece) run_panel(pass, static_cast<int>(piece));
}

}  // namespace panel

GPUBAYES_KERNEL(panel::Pass<float>);
GPUBAYES_KERNEL(panel::Pass<double>);

}  // namespace gpubayes

#include "device/kernels_end.h"
