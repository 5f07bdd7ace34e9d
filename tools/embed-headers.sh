#!/bin/sh
# Run in src/. Prints C++ with the text of the headers that generated CUDA source may include.
set -eu
echo '#include "cuda/compiler.h"'
echo 'const gpubayes::cuda::Header gpubayes::cuda::kHeaders[] = {'
for file in ../inst/include/gpubayes/math/*.h ../inst/include/gpubayes/random/*.h \
  kernels/graph/*.h kernels/vector/*.h cuda/graph_thread.cuh; do
  printf '{"%s", R"header(' "${file#../inst/include/}"
  cat "$file"
  echo ')header"},'
done
echo '{nullptr, nullptr}};'
