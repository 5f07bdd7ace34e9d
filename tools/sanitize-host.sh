#!/bin/sh
# Runs the suite on a CPU build with AddressSanitizer and UndefinedBehaviorSanitizer, and fails on
# any report. Needs GCC and the packages of `make test`. The build is slow, so it is kept.
#
#   tools/sanitize-host.sh [NAME...]   as in tools/test-files.sh
set -eu
cd "$(dirname "$0")/.."
build=$PWD/.build/sanitize
mkdir -p "$build/library" "$build/source"
rm -f "$build"/report.*
tar -c --exclude '*.o' --exclude '*.so' DESCRIPTION NAMESPACE configure R data inst src tools |
  tar -x -C "$build/source"
flags=-fsanitize=address,undefined
# With full instrumentation, the vector kernels take too long to compile.
cat >"$build/Makevars" <<MAKEVARS
CXX17FLAGS = -O1 -g1 $flags
LDFLAGS = $flags
%_isa0.o %_isa1.o %_isa2.o: CXX17FLAGS += \\
  -fno-sanitize-address-use-after-scope -fno-sanitize-recover=all
MAKEVARS
GPUBAYES_CUDA=no R_MAKEVARS_USER=$build/Makevars MAKEFLAGS=-j${JOBS:-$(getconf _NPROCESSORS_ONLN)} \
  R CMD INSTALL --no-test-load -l "$build/library" "$build/source"

# R itself is not built with the sanitizers, and frees little at exit.
status=0
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:log_path=$build/report \
  UBSAN_OPTIONS=print_stacktrace=1:log_path=$build/report \
  R_LIBS=$build/library${R_LIBS:+:$R_LIBS} tools/test-files.sh "$@" || status=1
# Tests ask for absurd amounts of memory, to see that they are refused.
if grep -hsv 'WARNING: AddressSanitizer failed to allocate' "$build"/report.* | grep .; then
  status=1
fi
exit $status
