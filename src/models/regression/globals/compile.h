// Compiles the kernels of the globals for the back end that includes this file.
#pragma once

#if defined(__CUDACC__)
#include "mcmc/dense/gpu_team.cuh"
#else
#include "mcmc/dense/cpu_team.h"
#include "mcmc/product.h"
#endif
#include "models/regression/globals/nesting.h"
#include "models/regression/globals/records.h"
#include "models/regression/globals/scale.h"
#include "models/regression/globals/translation.h"
#include "models/regression/globals/transport.h"

namespace gpubayes {
namespace regression {

#if defined(__CUDACC__)
template <class Kernel>
__global__ void __launch_bounds__(cuda::DenseTeam::kThreads, 1)
    globals_kernel(const __grid_constant__ Kernel kernel) {
  __shared__ Scratch scratch;
  run_team<cuda::DenseTeam>(kernel, static_cast<int>(blockIdx.x), scratch);
}

template <class Kernel>
void launch_team(const Kernel& kernel, cuda::Stream stream) {
  cuda::launch_grid(&globals_kernel<Kernel>, kernel.pieces(), cuda::DenseTeam::kThreads, stream,
                    kernel);
}

inline void launch_pieces(const TransportKernel& k, cuda::Stream s) { launch_team(k, s); }
inline void launch_pieces(const ScaleKernel& k, cuda::Stream s) { launch_team(k, s); }
inline void launch_pieces(const AliasedKernel& k, cuda::Stream s) { launch_team(k, s); }
inline void launch_pieces(const NestedKernel& k, cuda::Stream s) { launch_team(k, s); }
#else
// The products may be large, so they alone use the processor's best instruction set.
struct HostTeam : simd::DenseTeam {
  static void multiply(dense::Matrix to, dense::Matrix a, dense::Matrix b) {
    gpubayes::multiply({to, a, b});
  }
};

template <class Kernel, class = std::enable_if_t<std::is_base_of_v<GlobalMove, Kernel> > >
void perform(const Kernel& kernel, simd::ThreadGroup /*group*/, Index piece) {
  Scratch scratch;
  run_team<HostTeam>(kernel, static_cast<int>(piece), scratch);
}
#endif

}  // namespace regression

GPUBAYES_KERNEL(regression::TickKernel);
GPUBAYES_KERNEL(regression::TransportKernel);
GPUBAYES_KERNEL(regression::ScaleKernel);
GPUBAYES_KERNEL(regression::AliasedKernel);
GPUBAYES_KERNEL(regression::NestedKernel);
GPUBAYES_KERNEL(regression::SummaryKernel);

}  // namespace gpubayes
