#!/bin/sh
# Tests that tools/check-includes.sh refuses each kind of bad #include, in a copy of the tree.
set -eu
cd "$(dirname "$0")/.."
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files tools src inst | tar -cf - -T - | tar -C "$copy" -xf -
cd "$copy"

# refuses FILE HEADER TEXT
refuses() {
  echo "#include $2" >"$1"
  if output=$(tools/check-includes.sh) || ! echo "$output" | grep -q "$3"; then
    printf 'FAILED: %s includes %s\nwanted "%s", got:\n%s\n' "$1" "$2" "$3" "$output" >&2
    exit 1
  fi
  rm "$1"
}

refuses inst/include/gpubayes/bad.h '<vector>' "formulas may not include system"
refuses src/base/bad.h '"device/queue.h"' "base may not include device"
refuses src/device/bad.h '"mcmc/chains.h"' "device may not include mcmc"
refuses src/models/panel/bad.h '"models/traced/sampler.h"' "may not include models/traced"
refuses src/models/panel/bad.h '"models/panel/../traced/sampler.h"' "must start at src/"
refuses src/mcmc/bad.h '<Rcpp.h>' "mcmc may not include R"
refuses src/array/bad.cpp '<cuda_runtime_api.h>' "may see CUDA"
refuses src/mcmc/bad.cu '"mcmc/algebra.h"' "nvcc would see"
echo "The check of includes refuses what it should."
