// Compiles a regression's kernels for each back end.
#include "device/kernels_begin.h"

#if defined(__CUDACC__)
#include "models/regression/kernels/thread_group.cuh"
#else
#include "models/regression/kernels/thread_group.h"
#endif
#include "models/regression/kernels/effects.h"
#include "models/regression/kernels/levels.h"

namespace gpubayes {
namespace regression {

template <class Body>
void with_variant(const LevelKernel& kernel, Body body) {
  with_width(kernel.width, body);
}

template <class Kernel, class Group, class... Size>
GPUBAYES_FN void perform(const Kernel& kernel, Group group, Index piece, Size... size) {
  perform_with(kernel, interleaved_group(group), static_cast<int>(piece), size...);
}

}  // namespace regression

GPUBAYES_KERNEL(regression::RowKernel);
GPUBAYES_KERNEL(regression::LevelSumKernel);
GPUBAYES_KERNEL(regression::RangeSumKernel);
GPUBAYES_KERNEL(regression::LevelKernel);
GPUBAYES_KERNEL(regression::EffectsKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
