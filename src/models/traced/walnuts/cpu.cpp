// Compiles the local sampler's kernel for the CPU.
#include "device/kernels_begin.h"

#include "models/traced/walnuts/transition.h"

namespace gpubayes {

GPUBAYES_KERNEL(traced::walnuts::Advance<kWarp>);
GPUBAYES_KERNEL(traced::walnuts::Advance<traced::walnuts::kBlock>);

}  // namespace gpubayes

#include "device/kernels_end.h"
