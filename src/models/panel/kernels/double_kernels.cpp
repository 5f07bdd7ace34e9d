// Compiles the panel's kernels in double precision.
#include "device/kernels_begin.h"

#include "models/panel/kernels/compile.h"

namespace gpubayes {

GPUBAYES_PANEL_KERNELS(double, GPUBAYES_DOUBLE_LIKELIHOODS);

}  // namespace gpubayes

#include "device/kernels_end.h"
