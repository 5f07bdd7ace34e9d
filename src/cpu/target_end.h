// Closes cpu/target_begin.h.
#pragma once

#if GPUBAYES_ISA != 0 && defined(__clang__)
#pragma clang attribute pop
#endif
