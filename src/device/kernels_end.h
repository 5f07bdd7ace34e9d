// Closes device/kernels_begin.h.
#pragma once

#if !defined(__CUDACC__) && GPUBAYES_ISA != 0 && defined(__clang__)
#pragma clang attribute pop
#endif
