#!/bin/sh
# Run in src/. Prints C++ with the text of the headers that generated CUDA source may include.
set -eu
echo '#include "device/cuda/compiler.h"'
echo 'const gpubayes::cuda::Header gpubayes::cuda::kHeaders[] = {'
for file in ../inst/include/gpubayes.h ../inst/include/gpubayes/dist/*.h ../inst/include/gpubayes/linalg/extent.h \
  ../inst/include/gpubayes/math/*.h ../inst/include/gpubayes/random/*.h \
  array/vector/folds.h array/vector/fused.cuh array/vector/pass.h array/vector/tiles.cuh \
  expr/elementwise.h expr/incomplete.h expr/instructions.h expr/matrices.h expr/operations.h expr/r_math.h \
  expr/values.h expr/thread.cuh \
  expr/ode/integrator.h expr/ode/job.h expr/ode/lanes.h expr/ode/launch.h expr/ode/methods.h expr/ode/thread.cuh; do
  printf '{"%s", R"header(' "${file#../inst/include/}"
  cat "$file"
  echo ')header"},'
done
echo '{nullptr, nullptr}};'
