// Asks the processor which instruction sets it has. configure runs this too.
#pragma once

#include "device/kernel.h"

namespace gpubayes::cpu {

// Returns the best set that the processor has.
inline Isa processor_isa() {
#if defined(__x86_64__) && !defined(_WIN32)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    return wide ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kBaseline;
}

}  // namespace gpubayes::cpu
