// A file that compiles kernels includes this first and device/kernels_end.h last. Between them it
// names each kernel in a line GPUBAYES_KERNEL(Name), in the namespace gpubayes.
//
// The end of the file's name tells configure which back ends to compile it for:
//   *kernels.cpp  each instruction set of the CPU, and the GPU
//   *_simd.cpp    each instruction set of the CPU
//   *.cu          the GPU
//   *.cpp         the CPU's baseline set, for kernels that are not vectorised
#pragma once

#if defined(__CUDACC__)
#include "device/cuda/pieces.cuh"
#else
#include "device/cpu/target.h"

#include "device/cpu/pieces.h"
#endif
