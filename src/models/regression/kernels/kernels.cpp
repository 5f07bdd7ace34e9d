// Compiles a regression's kernels for each back end.
#include "device/kernels_begin.h"

#if defined(__CUDACC__)
#include "models/regression/kernels/thread_group.cuh"
#else
#include "models/regression/kernels/thread_group.h"
#endif
#include "models/regression/kernels/effects.h"
#include "models/regression/kernels/levels.h"
#include "models/regression/kernels/scores.h"

namespace gpubayes {
namespace regression {

template <class Body>
void with_variant(const LevelKernel& kernel, Body body) {
  with_width(kernel.width, body);
}

template <class Body>
void with_variant(const RowKernel& kernel, Body body) {
  kernel.family.plain ? body(PassVariant<true>()) : body(PassVariant<false>());
}

template <class Kernel, class Group, class... Size>
GPUBAYES_FN void perform(const Kernel& kernel, Group group, Index piece, Size... size) {
  perform_with(kernel, interleaved_group(group), static_cast<int>(piece), size...);
}

}  // namespace regression

#if defined(__CUDACC__)
// Three blocks leave each thread 80 registers.
template <>
constexpr int cuda::kMinBlocks<regression::RowKernel, regression::PassVariant<false>> = 3;
#endif

GPUBAYES_KERNEL(regression::RowKernel);
GPUBAYES_KERNEL(regression::LevelSumKernel);
GPUBAYES_KERNEL(regression::RangeSumKernel);
GPUBAYES_KERNEL(regression::LevelKernel);
GPUBAYES_KERNEL(regression::EffectsKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
