// Compiles a regression's kernels for each back end.
#include "device/kernels_begin.h"

#if defined(__CUDACC__)
#include "models/regression/kernels/crew.cuh"
#else
#include "models/regression/kernels/crew.h"
#endif
#include "models/regression/kernels/levels.h"

namespace gpubayes {
namespace glm {

template <class Body>
void with_variant(const Levels& kernel, Body body) {
  with_width(kernel.width, body);
}

template <class Kernel, class Group, class... Size>
GPUBAYES_FN void perform(const Kernel& kernel, Group group, Index piece, Size... size) {
  perform_with(kernel, crew_of(group), static_cast<int>(piece), size...);
}

}  // namespace glm

GPUBAYES_KERNEL(glm::Rows);
GPUBAYES_KERNEL(glm::Segments);
GPUBAYES_KERNEL(glm::Totals);
GPUBAYES_KERNEL(glm::Levels);

}  // namespace gpubayes

#include "device/kernels_end.h"
