// Compiles the multivariate kernel for each back end.
#include "device/kernels_begin.h"

#include "array/multivariate/multivariate.h"

namespace gpubayes {

GPUBAYES_KERNEL(multivariate::Batch);

}  // namespace gpubayes

#include "device/kernels_end.h"
