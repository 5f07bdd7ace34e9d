// Compiles the kernels of the globals for the GPU.
#include "device/kernels_begin.h"

#include "models/regression/globals/compile.h"

#include "device/kernels_end.h"
