// This file compiles the distributions' kernels for one instruction set.
#include "device/kernels_begin.h"

#include "array/distributions/families.h"
#include "array/distributions/loop.h"

namespace gpubayes {
namespace GPUBAYES_ISA_NAMESPACE {

template <Operation operation, class Scalar>
struct Launcher {
  using Pointer = bool (*)(const MapBlock<Scalar>&);
  using Real = simd::Pack<Scalar>;

  template <template <class> class Family>
  static bool run(const MapBlock<Scalar>& shared) {
    const MapBlock<Scalar> block = shared;  // Stores cannot alias a copy.
    return Map<Family, operation, Real>::run(block, 0, Lanes<Real>::width);
  }
};

template <Operation operation, class Scalar>
void run_pieces(const MapKernel<operation, Scalar>& kernel, ThreadGroup /*group*/, Index begin,
                Index end) {
  MapBlock<Scalar> block = kernel.block;
  const Index skipped = begin * kDrawGroup;
  for (const Scalar*& column : block.columns) {
    if (column != nullptr) column += skipped;
  }
  block.result += skipped;
  block.first += skipped;
  block.count = static_cast<int>(min<Index>(block.count, end * kDrawGroup) - skipped);
  if (Families::find<Launcher<operation, Scalar>, Scalar>(kernel.family)(block)) {
    __atomic_store_n(kernel.flagged, 1, __ATOMIC_RELAXED);
  }
}

}  // namespace GPUBAYES_ISA_NAMESPACE

GPUBAYES_KERNEL(MapKernel<Operation::kDensity, float>);
GPUBAYES_KERNEL(MapKernel<Operation::kDensity, double>);
GPUBAYES_KERNEL(MapKernel<Operation::kCdf, float>);
GPUBAYES_KERNEL(MapKernel<Operation::kCdf, double>);
GPUBAYES_KERNEL(MapKernel<Operation::kQuantile, float>);
GPUBAYES_KERNEL(MapKernel<Operation::kQuantile, double>);
GPUBAYES_KERNEL(MapKernel<Operation::kDraw, float>);
GPUBAYES_KERNEL(MapKernel<Operation::kDraw, double>);

}  // namespace gpubayes

#include "device/kernels_end.h"
