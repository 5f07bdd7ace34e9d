#!/bin/sh
# Checks format and lints. Needs the package installed, and src/ as that installation left it.
set -eu
cd "$(dirname "$0")/.."
. tools/apt.sh
command -v clang-format-14 >/dev/null && command -v clang-tidy-14 >/dev/null ||
  apt_install clang-format-14 clang-tidy-14

git ls-files '*.h' '*.cpp' '*.cu' '*.cuh' | xargs clang-format-14 --dry-run --Werror
Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)'

# R keeps the later of two definitions, and says nothing.
twice=$(grep -ohE '^[A-Za-z0-9_.]+ <- ' R/*.R | sort | uniq -d)
[ -z "$twice" ] || {
  echo "Defined twice in R/: $twice" >&2
  exit 1
}

# See src/cpu/target_begin.h: the linker could pick either copy of a symbol that two sets define.
shared=$(for set in 0 1 2; do
  nm --defined-only --extern-only src/cpu/*_isa$set.o | awk 'NF == 3 && $3 ~ /^_Z/ { print $3 }' | sort -u
done | sort | uniq -d)
[ -z "$shared" ] || {
  echo "Defined for more than one instruction set: $shared" >&2
  exit 1
}

# The host code of the CUDA build is checked when CUDA_HOME names a toolkit. Parsing templates only
# where they are used spares the checks most of Armadillo.
includes=$(Rscript -e 'for (p in c("Rcpp", "RcppArmadillo")) cat(" -isystem", system.file("include", package = p))' \
  -e 'cat(" -isystem", R.home("include"))')
sources=$(git ls-files 'src/*.cpp' | grep -v '^src/cuda/')
if [ -n "${CUDA_HOME:-}" ]; then
  includes="$includes -isystem $(dirname "$(find -L "$CUDA_HOME" -name cuda_runtime_api.h | head -n 1)")"
  sources=$(git ls-files 'src/*.cpp')
fi
echo "$sources" | xargs -P "$(getconf _NPROCESSORS_ONLN)" -I{} clang-tidy-14 --quiet {} -- \
  -fdelayed-template-parsing -std=c++17 -Wall -Wextra -Isrc -Iinst/include $includes \
  -DR_NO_REMAP= -DGPUBAYES_ISA=1 -DGPUBAYES_OPERATION=2 \
  -DGPUBAYES_HAS_AVX -DGPUBAYES_CPU_REASON='""' -DGPUBAYES_CUDA_ARCHITECTURES='""' \
  -DGPUBAYES_CUDA_LIBRARIES='""'
echo "Lint is clean."
