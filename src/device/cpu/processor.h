// Asks the processor which instruction sets it has. configure runs this too.
#pragma once

#include "device/kernel.h"

namespace gpubayes::cpu {

// Returns the best set that the processor has. A build with the baseline alone does not ask, since
// its compiler may be unable to.
inline Isa processor_isa() {
#if GPUBAYES_BEST_ISA > 0
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    return wide ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kBaseline;
}

}  // namespace gpubayes::cpu
