// The hierarchical logit's kernels for one instruction set.
#include "cpu/target_begin.h"

#include "cpu/pack_lanes.h"
#include "kernels/hmnl_metric.h"
#include "kernels/hmnl_moments.h"
#include "kernels/hmnl_update.h"

namespace gpubayes {
namespace {

template <class Scalar>
using View = hmnl::Tile<simd::Pack<Scalar>, simd::Pack<Scalar>::kWidth>;

// All chains in turn, while the tile's data are in the cache.
template <class Scalar, class Size>
__attribute__((flatten, noinline)) void update_tile(const View<Scalar>& view, Size size) {
  for (int chain = 0; chain < view.pass.chains; ++chain) hmnl::update(view, size, chain);
}

template <class Scalar>
__attribute__((flatten)) void sum_slice(const hmnl::Pass<Scalar>& pass, int slice, int chain) {
  using Real = simd::Pack<Scalar>;
  for (int patch = 0; patch < hmnl::patches(pass.k); ++patch) {
    WideOf<Real> sums[hmnl::kPatchSums] = {};
    hmnl::add_moments<Real, Real::kWidth>(pass, slice, chain, patch, 0, 1, 0, sums);
    double* totals = hmnl::patch_sums(pass, slice, chain, patch);
    for (int i = 0; i < hmnl::kPatchSums; ++i) totals[i] = sum_lanes(sums[i]);
  }
}

}  // namespace

template <Isa isa, class Scalar>
void run_hmnl(const hmnl::Pass<Scalar>& pass, int item) {
  const View<Scalar> view{pass, item, 0};
  switch (pass.stage) {
    case hmnl::Stage::kUpdate:
      return with_extent<16, hmnl::kMaxCoefficients>(pass.k,
                                                     [&](auto size) { update_tile(view, size); });
    case hmnl::Stage::kMoments:
      return sum_slice(pass, item / pass.chains, item % pass.chains);
    case hmnl::Stage::kCurvature:
      return hmnl::add_curvature(view, Extent<hmnl::kMaxCoefficients, false>{pass.k});
    case hmnl::Stage::kMetric:
      return hmnl::build_metric(view);
  }
}

template void run_hmnl<simd::kIsa>(const hmnl::Pass<float>&, int);
template void run_hmnl<simd::kIsa>(const hmnl::Pass<double>&, int);

}  // namespace gpubayes

#include "cpu/target_end.h"
