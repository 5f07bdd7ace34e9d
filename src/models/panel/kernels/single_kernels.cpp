// Compiles the panel's kernels in single precision.
#include "device/kernels_begin.h"

#include "models/panel/kernels/compile.h"

namespace gpubayes {

GPUBAYES_PANEL_KERNELS(float, GPUBAYES_SINGLE_LIKELIHOODS);

}  // namespace gpubayes

#include "device/kernels_end.h"
