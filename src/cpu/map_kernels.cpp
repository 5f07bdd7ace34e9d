// The elementwise kernels for one instruction set and the operation GPUBAYES_OPERATION.
#include "cpu/target_begin.h"

#include "cpu/pack_lanes.h"
#include "kernels/map/families.h"
#include "kernels/map/map.h"

namespace gpubayes {
namespace GPUBAYES_ISA_NAMESPACE {

template <Operation operation, class Scalar>
struct Launcher {
  using Pointer = MapKernel<Scalar>;
  using Real = simd::Pack<Scalar>;

  template <template <class> class Family>
  static bool run(const MapBlock<Scalar>& shared) {
    const MapBlock<Scalar> block = shared;  // a copy, which stores cannot alias
    return Map<Family, operation, Real>::run(block, 0, Lanes<Real>::width);
  }
};

}  // namespace GPUBAYES_ISA_NAMESPACE

template <Isa isa, Operation operation, class Scalar>
MapKernel<Scalar> find_map_kernel(int family) {
  return Families::find<simd::Launcher<operation, Scalar>, Scalar>(family);
}

constexpr auto kOperation = static_cast<Operation>(GPUBAYES_OPERATION);
template MapKernel<float> find_map_kernel<simd::kIsa, kOperation>(int);
template MapKernel<double> find_map_kernel<simd::kIsa, kOperation>(int);

}  // namespace gpubayes

#include "cpu/target_end.h"
