#!/bin/sh
# Runs the suite on a CPU build with AddressSanitizer and UndefinedBehaviorSanitizer, and fails on
# any report. Needs GCC and the packages of `make test`. The build is slow, so it is kept.
set -eu
cd "$(dirname "$0")/.."
build=$PWD/.build/sanitize
mkdir -p "$build/library" "$build/source"
rm -f "$build"/report.*
git ls-files | tar -c -T - | tar -x -C "$build/source"
flags=-fsanitize=address,undefined
printf 'CXX17FLAGS = -O1 -g1 %s\nLDFLAGS = %s\n' $flags $flags >"$build/Makevars"
GPUBAYES_CUDA=no R_MAKEVARS_USER=$build/Makevars MAKEFLAGS=-j$(getconf _NPROCESSORS_ONLN) \
  R CMD INSTALL --no-test-load -l "$build/library" "$build/source"

# R itself is not built with the sanitizers, and frees little at exit.
status=0
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:log_path=$build/report \
  UBSAN_OPTIONS=print_stacktrace=1:log_path=$build/report \
  R_LIBS=$build/library${R_LIBS:+:$R_LIBS} Rscript tools/test.R || status=1
for report in "$build"/report.*; do
  [ ! -e "$report" ] || { cat "$report" && status=1; }
done
exit $status
