// Lists the panel's kernels for single_kernels.cpp and double_kernels.cpp, which compile them for
// each back end. They are two files so that a parallel build need not wait for one long job.
#pragma once

#include "models/panel/kernels/linear.h"
#include "models/panel/kernels/logit.h"
#include "models/panel/kernels/tile_kernel.h"

#if defined(__CUDACC__)
#include "models/panel/kernels/cross_products.cuh"
#include "models/panel/kernels/team_logit.cuh"
#else
#include "models/panel/kernels/cross_products_cpu.h"
#endif

#define GPUBAYES_LIKELIHOOD_KERNELS(Name, Scalar)                                   \
  GPUBAYES_KERNEL(panel::TileKernel<panel::UpdateUnits<panel::Name>, Scalar>);      \
  GPUBAYES_KERNEL(panel::TileKernel<panel::UpdateLabels<panel::Name>, Scalar>);     \
  GPUBAYES_KERNEL(panel::TileKernel<panel::ProposeTransport<panel::Name>, Scalar>); \
  GPUBAYES_KERNEL(panel::TileKernel<panel::AddToWindow<panel::Name>, Scalar>);      \
  GPUBAYES_KERNEL(panel::TileKernel<panel::EndWindow<panel::Name>, Scalar>);

#define GPUBAYES_PANEL_KERNELS(Scalar, LIKELIHOODS)                   \
  LIKELIHOODS(GPUBAYES_LIKELIHOOD_KERNELS)                            \
  GPUBAYES_KERNEL(panel::TileKernel<panel::AcceptTransport, Scalar>); \
  GPUBAYES_KERNEL(panel::CrossProductKernel<Scalar>)
