# Sourced by configure. find_cuda sets nvcc, nvcc_origin, nvcc_flags, targets, targets_origin,
# cuda_include, cuda_libraries and cuda_libs for the first toolkit that works, or else leaves nvcc
# empty and sets reason.

# Turns "8.0,sm_90" into "80 90".
architecture_numbers() {
  tr ',; ' '\n\n\n' | sed -e 's/^[A-Za-z]*_//' -e 's/\.//' -e '/^$/d' | sort -nu | xargs
}

# choose_targets NVCC
choose_targets() {
  known=" $("$1" --list-gpu-arch 2>/dev/null | architecture_numbers) "
  numbers=$(echo "$architectures" | architecture_numbers)
  targets_origin="as asked"
  if [ -z "$numbers" ]; then
    targets_origin="the GPUs in this machine"
    for number in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
      architecture_numbers); do
      case $known in
        *" $number "*) numbers="$numbers $number" ;;
        *) say "$1 has no target for this machine's sm_$number GPU; another CUDA version may" ;;
      esac
    done
  fi
  if [ -z "$numbers" ]; then
    targets_origin="no GPU that it knows was found here; set GPUBAYES_CUDA_ARCH to name yours"
    for number in 75 80 90 100 120; do
      case $known in *" $number "*) numbers="$numbers $number" ;; esac
    done
  fi
  # One PTX serves all targets with the same tensor instructions for doubles, which came with sm_80
  # and grew with sm_90. It also lets the driver compile for newer GPUs.
  set -- ${numbers:-75}
  targets=$(printf 'sm_%s\n' "$@" | xargs)
  gencode= last_kind=
  for number; do
    kind=$(((number >= 80) + (number >= 90)))
    if [ "$kind" != "$last_kind" ]; then
      gencode="$gencode -gencode=arch=compute_$number,code=[compute_$number]"
    fi
    gencode="${gencode%]},sm_$number]" last_kind=$kind
  done
}

# try_toolkit NVCC: compiles a kernel, and links it with R's compiler as the package will be.
try_toolkit() {
  choose_targets "$1"
  nvcc_flags="-std=c++17 -O3 --fmad=false --expt-relaxed-constexpr $gencode"
  nvcc_flags="$nvcc_flags -Xfatbin -compress-all -Xcompiler -fPIC ${GPUBAYES_NVCC_FLAGS:-}"
  cat >"$scratch/kernel.cu" <<'KERNEL'
#include <curand_philox4x32_x.h>
#include <string>
__global__ void kernel(uint4* x) { *x = curand_Philox4x32_10(*x, uint2{1, 2}); }
void launch() { kernel<<<1, 1>>>(nullptr); }
KERNEL
  "$1" $nvcc_flags -v -c "$scratch/kernel.cu" -o "$scratch/kernel.o" >"$scratch/log" 2>&1 || return 1

  # nvcc reports where its toolkit is, which also sees through wrappers and links.
  top=$(sed -n 's/^#\$ TOP=//p' "$scratch/log" | tail -n 1)
  for root in "$top" "$top"/targets/* "$(dirname "$1")/.." /usr; do
    [ -f "$root/include/cuda_runtime_api.h" ] || continue
    cuda_include=$(cd "$root/include" && pwd)
    for folder in "$root/lib64" "$root/lib" "$root/lib/$(uname -m)-linux-gnu"; do
      [ -f "$folder/libcudart_static.a" ] || continue
      cuda_libraries=$(cd "$folder" && pwd)
      # By its full path: with -L, conda's folder would also supply its own C++ runtime.
      cuda_libs="\"$folder/libcudart_static.a\" -ldl -lrt -lpthread"
      compiles 'void launch(); int main() { launch(); }' "$scratch/kernel.o" \
        "$folder/libcudart_static.a" -ldl -lrt -lpthread
      return
    done
  done
  echo "libcudart_static.a is missing from the toolkit" >"$scratch/log"
  return 1
}

# consider NVCC ORIGIN
consider() {
  [ -z "$nvcc" ] && [ -x "$1" ] || return 0
  if try_toolkit "$1"; then
    nvcc=$1 nvcc_origin=$2
  else
    reason="nvcc could not build a test kernel"
    say "$1 ($2) could not build a test kernel:"
    grep -v '^#' "$scratch/log" | head -n 5 | sed 's/^/    /'
    nvcc_flags= cuda_libs=
  fi
}

find_cuda() {
  reason="no nvcc was found"
  if [ -n "${CUDA_HOME:-}" ]; then
    [ -x "$CUDA_HOME/bin/nvcc" ] || say "there is no bin/nvcc in $CUDA_HOME; looking elsewhere"
    consider "$CUDA_HOME/bin/nvcc" "from CUDA_HOME"
  fi
  [ -n "${CUDA_PATH:-}" ] && consider "$CUDA_PATH/bin/nvcc" "from CUDA_PATH"
  consider "$(command -v nvcc)" "on the PATH"
  [ -n "${CONDA_PREFIX:-}" ] && consider "$CONDA_PREFIX/bin/nvcc" "in the conda environment"
  for home in /usr/local/cuda /opt/cuda /usr/lib/cuda $(ls -dr /usr/local/cuda-* 2>/dev/null); do
    consider "$home/bin/nvcc" "in a usual place"
  done
}
