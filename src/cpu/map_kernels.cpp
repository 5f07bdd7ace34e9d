// The elementwise kernels for one instruction set.
#include "cpu/target_begin.h"

#include "cpu/pack_lanes.h"
#include "kernels/families.h"
#include "kernels/map.h"

namespace gpubayes {
namespace GPUBAYES_ISA_NAMESPACE {

template <class Scalar>
struct Launcher {
  using Pointer = MapKernel<Scalar>;
  using Real = simd::Pack<Scalar>;

  template <template <class> class Family, Operation operation>
  __attribute__((flatten)) static bool run(const MapBlock<Scalar>& shared) {
    const MapBlock<Scalar> block = shared;  // a copy, which stores cannot alias
    return Map<Family, operation, Real>::run(block, 0, Lanes<Real>::width);
  }
};

}  // namespace GPUBAYES_ISA_NAMESPACE

template <Isa isa, class Scalar>
MapKernel<Scalar> find_map_kernel(int family, Operation operation) {
  return Families::find<simd::Launcher, Scalar>(family, operation);
}

template MapKernel<float> find_map_kernel<simd::kIsa>(int, Operation);
template MapKernel<double> find_map_kernel<simd::kIsa>(int, Operation);

}  // namespace gpubayes

#include "cpu/target_end.h"
