#!/bin/sh
# Tests configure's choices in a copy of the tree. CUDA_HOME must name a working toolkit, and no
# other may be installed.
set -eu
cd "$(dirname "$0")/.."
toolkit=$CUDA_HOME
unset CUDA_HOME CUDA_PATH CONDA_PREFIX GPUBAYES_CUDA GPUBAYES_CUDA_ARCH GPUBAYES_BUILD GPUBAYES_CPU_ARCH
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files configure tools src inst | tar -cf - -T - | tar -C "$copy" -xf -
cd "$copy"
mkdir -p broken/bin no-gpu
printf '#!/bin/sh\nexit 1\n' >broken/bin/nvcc
chmod +x broken/bin/nvcc
echo "SHLIB_OPENMP_CXXFLAGS = -fno-such-openmp" >no-openmp

# expect STATUS TEXT COMMAND...
expect() {
  wanted=$1 text=$2 status=0
  shift 2
  output=$(env "$@" 2>&1) || status=$?
  if [ $status != "$wanted" ] || ! echo "$output" | grep -q "$text"; then
    printf 'FAILED: %s\nwanted status %s and "%s", got:\n%s\n' "$*" "$wanted" "$text" "$output" >&2
    exit 1
  fi
}

expect 0 "CPU build.*no nvcc was found" ./configure
expect 0 "CPU build.*could not build" PATH="$copy/broken/bin:$PATH" ./configure
expect 1 "CUDA was asked for" CUDA_HOME="$copy/broken" ./configure --with-cuda
expect 0 "CPU build.*switched off" CUDA_HOME="$toolkit" GPUBAYES_CUDA=No ./configure
expect 0 "CUDA build.*on the PATH" CUDA_HOME="$copy/broken" PATH="$toolkit/bin:$PATH" ./configure
expect 0 "CUDA build.*conda" CONDA_PREFIX="$toolkit" ./configure
printf '#!/bin/sh\nexit 1\n' >no-gpu/nvidia-smi
chmod +x no-gpu/nvidia-smi
expect 0 "sm_75 sm_80 sm_90 sm_100 sm_120" PATH="$copy/no-gpu:$PATH" ./configure --with-cuda="$toolkit"
expect 0 "architectures: sm_80 sm_90" ./configure --with-cuda="$toolkit" --with-cuda-arch=sm_90,8.0
expect 1 "CUDA was asked for" GPUBAYES_CUDA_ARCH=12 ./configure --with-cuda="$toolkit"
expect 1 "must be yes, no or auto" GPUBAYES_CUDA=maybe ./configure
expect 0 "threads: none" R_MAKEVARS_USER="$copy/no-openmp" ./configure
expect 1 "must be unity or development" GPUBAYES_BUILD=fast ./configure

# A development build's object depends on the headers that its source includes, and on no others.
expect 0 "CPU build" GPUBAYES_BUILD=development ./configure
expect 0 "base/error.h" grep '^base/error.o:' src/Makevars
expect 0 "math/lanes.h" grep '^glue/glue.o:' src/Makevars
expect 1 "" grep '^base/.*device/' src/Makevars

# R's plain -g is dropped, and a level of debugging information that the user names is kept.
for level in g g2; do echo "CXX17FLAGS = -O2 -$level" >$level; done
expect 0 "CPU build" R_MAKEVARS_USER="$copy/g" ./configure
expect 0 "g0" grep -e '-c unity/core.cc' src/Makevars
expect 0 "CPU build" R_MAKEVARS_USER="$copy/g2" ./configure
expect 1 "" grep -e '-g0.*-c unity/core.cc' src/Makevars

# A warning about the user's own flags does not cost the kernels theirs.
echo "CXX17FLAGS = -O2 -Wstrict-prototypes" >warns
expect 0 "CPU build" R_MAKEVARS_USER="$copy/warns" GPUBAYES_CPU_ARCH=all ./configure
expect 0 "no-tree-slp-vectorize" grep 'ISA=2 .*distributions' src/Makevars

# pretend SET makes configure's test program report that instruction set for this machine.
pretend() {
  echo "namespace gpubayes::cpu { inline int processor_isa() { return $1; } }" >src/device/cpu/processor.h
}
pretend 2
expect 0 "AVX-512 as on this machine" ./configure
expect 0 "QUICK_BUILD" grep 'ISA=1 .*distributions' src/Makevars
expect 1 "" grep 'ISA=2 .*QUICK_BUILD' src/Makevars
expect 0 "all optimised in full" GPUBAYES_CPU_ARCH=All ./configure
expect 1 "" grep QUICK_BUILD src/Makevars
pretend 1
expect 0 "AVX2 as on this machine" ./configure
expect 1 "" grep -e 'ISA=1 .*QUICK_BUILD' -e _isa2 src/Makevars
expect 0 "all optimised in full" ./configure --with-cpu-arch=all
expect 0 "AVX-512 as asked" GPUBAYES_CPU_ARCH=AVX-512 ./configure
pretend 0
expect 0 "all optimised in full" ./configure
expect 0 "AVX2 as asked" GPUBAYES_CPU_ARCH=avx2 ./configure
expect 1 'avx512 or all, not "x86-64-v3"' GPUBAYES_CPU_ARCH=x86-64-v3 ./configure
echo "configure makes the right choices."
