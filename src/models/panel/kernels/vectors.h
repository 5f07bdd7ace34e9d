// Says where a kernel keeps the vectors with which it works on a unit.
//
// Up to kMaxOnStack coefficients they are local arrays. Longer ones would take half a megabyte of a
// CPU thread's stack, and gigabytes on a GPU, which reserves a kernel's stack for every thread that
// it can hold. So those are in Arguments::scratch, whose size follows the data.
#pragma once

#include <type_traits>

#include "models/panel/kernels/dimensions.h"

namespace gpubayes::panel {

struct ScratchExtent : AnyExtent {
  void* vectors;  // [VectorRole][k]: this thread's part of the scratch memory
};

template <class Size>
constexpr bool uses_scratch = std::is_same_v<Size, ScratchExtent>;

template <class Real, class Size>
struct VectorStorage {
  using Type = Real[Size::kCapacity];
};
template <class Real>
struct VectorStorage<Real, ScratchExtent> {
  using Type = Real*;
};
// A vector must be passed to prepare() before it is used.
template <class Real, class Size>
using VectorOf = typename VectorStorage<Real, Size>::Type;

template <class Size, class Vector>
GPUBAYES_FN void prepare(Size size, [[maybe_unused]] int role, Vector& vector) {
  if constexpr (uses_scratch<Size>) {
    vector = static_cast<Vector>(size.vectors) + role * size.size;
  } else {
    size.clear_spare(vector);
  }
}

}  // namespace gpubayes::panel
