// Compiles the kernel for choice probabilities for each back end.
#include "device/kernels_begin.h"

#include "models/panel/choice/probabilities.h"

namespace gpubayes {

GPUBAYES_KERNEL(choice::Batch);

}  // namespace gpubayes

#include "device/kernels_end.h"
