// Compiles the kernel that moves the populations.
#include "device/kernels_begin.h"

#if defined(__CUDACC__)
#include "models/panel/population/launch.cuh"
#else
#include "mcmc/dense/cpu_team.h"
#include "models/panel/population/stages.h"

namespace gpubayes::panel {

template <class Group>
GPUBAYES_FN void perform(const PopulationKernel& kernel, Group /*group*/, Index piece) {
  run_stages(kernel, simd::DenseTeam(), piece, nullptr, 0);
}

}  // namespace gpubayes::panel
#endif

namespace gpubayes {

GPUBAYES_KERNEL(panel::PopulationKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
