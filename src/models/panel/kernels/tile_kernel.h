// Runs a piece of a TileKernel, and chooses the extents for which each operation is compiled.
#pragma once

#include "models/panel/kernels/adaptation.h"
#include "models/panel/kernels/labels.h"
#include "models/panel/kernels/transport.h"

namespace gpubayes::panel {

template <class Likelihood, class Tile, class Size>
GPUBAYES_FN void apply(UpdateUnits<Likelihood> /*operation*/, const Tile& tile, Size size,
                       int chain) {
  Likelihood::update(tile, size, chain);
}

template <class Operation, class Scalar, class Group, class Size>
GPUBAYES_FN void perform(const TileKernel<Operation, Scalar>& kernel, Group /*group*/, Index piece,
                         Size /*variant*/) {
  using Real = typename Group::template Real<Scalar>;
  Size size{};
  size.size = kernel.k;
  if constexpr (uses_scratch<Size>) {
    const Index thread = Lanes<Real>::width == 1 ? piece * kWarp + Group::rank() : piece;
    size.vectors = kernel.scratch + thread * kernel.vectors_size() * Lanes<Real>::width;
  }
  if constexpr (Lanes<Real>::width == 1) {  // This is a GPU thread.
    const int index = static_cast<int>(piece / kernel.pieces_per_tile);
    apply(Operation(), TileView<Real, kWarp>{kernel, index, Group::rank()}, size,
          static_cast<int>(piece % kernel.pieces_per_tile));
  } else {
    const TileView<Real, Lanes<Real>::width> tile{kernel, static_cast<int>(piece), 0};
    for (int chain = 0; chain < (kernel.kPerChain ? kernel.chains : 1); ++chain) {
      apply(Operation(), tile, size, chain);
    }
  }
}

// Unrolled loops keep a unit's vectors in the GPU's registers, which is worth its time to compile
// only for the two operations that take nearly all of a sweep. On the CPU they are faster only for
// the update of a short vector, and there every extent gives the same values.
template <class Operation>
constexpr int kMaxUnrolled = 0;
#if defined(__CUDACC__)
template <class Likelihood>
constexpr int kMaxUnrolled<UpdateUnits<Likelihood>> = Likelihood::kUnrolled ? kMaxInRegisters : 0;
template <class Likelihood>
constexpr int kMaxUnrolled<ProposeTransport<Likelihood>> = kMaxUnrolled<UpdateUnits<Likelihood>>;
#elif !defined(GPUBAYES_QUICK_BUILD)
constexpr int kMaxUnrolledOnCpu = 8;  // Longer vectors timed as fast or faster with rolled loops.
template <class Likelihood>
constexpr int kMaxUnrolled<UpdateUnits<Likelihood>> = Likelihood::kUnrolled ? kMaxUnrolledOnCpu : 0;
#endif

template <class Operation, class Scalar, class Body>
void with_variant(const TileKernel<Operation, Scalar>& kernel, Body body) {
  if (kernel.k > kMaxOnStack) return body(ScratchExtent{});
#if defined(__CUDACC__)
  if constexpr (kMaxUnrolled<Operation> == 0) {
    // CUDA reserves a kernel's stack for every thread that the GPU can hold, so small is cheaper.
    if (kernel.k <= kMaxInRegisters) return body(Extent<kMaxInRegisters, false>{kernel.k});
  }
#endif
  with_extent<kMaxUnrolled<Operation>, kMaxOnStack>(kernel.k, body);
}

}  // namespace gpubayes::panel

#if defined(__CUDACC__)
namespace gpubayes::cuda {

// The update keeps about six vectors in registers. If each has at most 96 bytes, three blocks fit
// on a multiprocessor, and asking for them stops the compiler from spending registers on loads that
// it could repeat. Otherwise two blocks allow a thread all of its 255 registers.
template <class Operation, class Scalar, class Size>
constexpr int kMinBlocks<panel::TileKernel<Operation, Scalar>, Size> =
    panel::kMaxUnrolled<Operation> == 0 || panel::uses_scratch<Size>
        ? 0
        : (Size::kCapacity * sizeof(Scalar) <= 96 ? 3 : 2);

}  // namespace gpubayes::cuda
#endif
