#!/bin/sh
# Runs the suite on a CPU build with AddressSanitizer and UndefinedBehaviorSanitizer. Needs GCC and
# the packages of `make test`. Either one's first finding ends the process.
set -eu
cd "$(dirname "$0")/.."
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT
mkdir "$build/library" "$build/source"
git ls-files | tar -c -T - | tar -x -C "$build/source"
flags="-fsanitize=address,undefined -fno-sanitize-recover=all"
printf 'CXX17FLAGS = -O1 -g1 %s\nLDFLAGS = %s\n' "$flags" "$flags" >"$build/Makevars"
GPUBAYES_CUDA=no R_MAKEVARS_USER=$build/Makevars MAKEFLAGS=-j$(getconf _NPROCESSORS_ONLN) \
  R CMD INSTALL --no-test-load -l "$build/library" "$build/source"

# R itself is not built with the sanitizers, and frees little at exit.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 R_LIBS=$build/library Rscript tools/test.R
