#!/bin/sh
# Checks includes and format, and lints. It needs the package installed, and src/ as that
# installation left it.
set -eu
cd "$(dirname "$0")/.."
. tools/apt.sh
command -v clang-format-14 >/dev/null && command -v clang-tidy-14 >/dev/null ||
  apt_install clang-format-14 clang-tidy-14

tools/check-includes.sh
git ls-files '*.h' '*.cpp' '*.cu' '*.cuh' | xargs clang-format-14 --dry-run --Werror

# R keeps the later of two definitions, and says nothing.
twice=$(grep -ohE '^[A-Za-z0-9_.]+ <- ' R/*.R | sort | uniq -d)
[ -z "$twice" ] || {
  echo "Defined twice in R/: $twice" >&2
  exit 1
}

tools/check-symbols.sh

# clang-tidy reads the units of a unity build, which hold every source, so that it parses Armadillo
# and Rcpp only a few times. In a unit, a comment with its name comes before each source.
work=.build/lint
rm -rf $work
mkdir -p $work
git ls-files configure tools src inst | tar -cf - -T - | tar -C $work -xf -
includes=$(Rscript -e 'for (p in c("Rcpp", "RcppArmadillo")) cat(" -isystem", system.file("include", package = p))' \
  -e 'cat(" -isystem", R.home("include"))')
if command -v mpicc >/dev/null; then
  includes="$includes -DGPUBAYES_HAS_MPI $(mpicc --showme:compile | sed 's/\(^\| \)-I/ -isystem /g')"
fi
# The host code of the CUDA build is checked when CUDA_HOME names a toolkit.
cuda=no
if [ -n "${CUDA_HOME:-}" ]; then
  cuda=yes
  includes="$includes -isystem $(dirname "$(find -L "$CUDA_HOME" -name cuda_runtime_api.h | head -n 1)")"
fi
(cd $work && GPUBAYES_BUILD=unity GPUBAYES_CUDA=$cuda ./configure >/dev/null)

# Parsing templates only where they are used spares the checks most of Armadillo.
tr ' ' '\n' <<FLAGS | grep . >$work/compile_flags.txt
-fdelayed-template-parsing -std=c++17 -Wall -Wextra -I$PWD/src -I$PWD/inst/include $includes
-DR_NO_REMAP= -DGPUBAYES_BEST_ISA=2 -DGPUBAYES_LEAST_TUNED_ISA=0 -DGPUBAYES_CPU_REASON=""
-DGPUBAYES_CUDA_ARCHITECTURES="" -DGPUBAYES_CUDA_LIBRARIES=""
FLAGS
# lintr uses one core, so it runs beside clang-tidy.
Rscript -e 'lints <- lintr::lint_dir(); print(lints); quit(status = length(lints) > 0)' &
lintr=$!
status=0
# The vector kernels are read as AVX2 code. The slowest units start first: the distributions, which
# are a short file of many templates, and then the longest files.
ls -S $work/src/unity/*.cc $work/src/device/cuda/absent.cpp |
  awk '/distributions/ { print; next } { rest = rest $0 "\n" } END { printf "%s", rest }' |
  sed '/scalar_kernels/!s/$/ -extra-arg=-DGPUBAYES_ISA=1/' |
  xargs -P "$(getconf _NPROCESSORS_ONLN)" -L 1 clang-tidy-14 --quiet -p $work || status=1
wait $lintr || status=1
[ $status = 0 ] || exit 1
echo "Lint is clean."
