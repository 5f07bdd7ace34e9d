# Sourced by configure, in src/. write_rules prints a make rule for each object, and sets `objects`
# to their order for the linker and `slow_objects` to those that should start first.
#
# The end of a source's name says what compiles it:
#   *kernels.cpp  the C++ compiler for each instruction set, and nvcc
#   *_simd.cpp    the C++ compiler for each instruction set
#   *.cu          nvcc
#   *.cpp         the C++ compiler

# unit_of SOURCE sets `unit`. A unity build compiles a unit's sources as one file, so that Armadillo,
# Rcpp and the intrinsics are parsed once for each unit. Private names must be unique within a unit.
unit_of() {
  case $1 in
    array/distributions/*_simd.cpp) unit=distributions ;;
    array/*kernels.cpp | array/*_simd.cpp | expr/*_simd.cpp) unit=array_kernels ;;
    *kernels.cpp | *_simd.cpp) unit=sampler_kernels ;;
    mcmc/* | models/*) unit=samplers ;;
    init.cpp | glue/*) unit=glue ;;
    base/*) unit=base ;; # It includes windows.h, whose macros `near` and `far` would break formulas.
    *) unit=core ;;
  esac
  # A file that launches kernels must not see how they are compiled.
  case $1 in
    *kernels.cpp | *_simd.cpp) ;;
    *) if grep -q '"device/kernels_begin.h"' "$1"; then unit=scalar_kernels; fi ;;
  esac
}

# replace FILE: writes its input there, but keeps the file's date if nothing changes.
replace() {
  cat >"$scratch/new"
  cmp -s "$scratch/new" "$1" || cp "$scratch/new" "$1"
}

# join_sources SOURCE... writes unity/UNIT.cc for their units, and prints those files' names. It
# copies the text, since compilers and clang-tidy treat code in an included file differently.
join_sources() {
  mkdir -p unity
  for source; do unit_of "$source" && echo "$unit $source"; done >"$scratch/units"
  for name in $(cut -d ' ' -f 1 "$scratch/units" | sort -u); do
    members=$(sed -n "s/^$name //p" "$scratch/units")
    # The instruction set stays switched on until the unit's end.
    awk 'FNR == 1 { print "// " FILENAME } /^#include "device\/kernels_end.h"/ { end = $0; next }
      { print } END { print end }' $members | replace "unity/$name.cc"
    echo "unity/$name.cc"
  done
}

# rule SOURCE SUFFIX COMMAND
rule() {
  object=${1%.*}$2.o
  objects="$objects $object"
  case $object in
    *_gpu.o) slow_objects="$object $slow_objects" ;;
    *distributions*_isa[12].o | unity/sampler*) slow_objects="$slow_objects $object" ;;
  esac
  printf '\n%s:%s configuration\n\t%s -c %s -o $@\n' \
    "$object" "$(awk -f ../tools/dependencies.awk "$1")" "$3" "$1"
}

# A source that says static_assert(GPUBAYES_PART < N) is compiled in N parts, side by side.
gpu_rules() {
  command='"$(NVCC)" $(NVCC_FLAGS) $(INCLUDES) -x cu'
  parts=$(sed -n 's/^static_assert(GPUBAYES_PART < \([0-9]*\));.*/\1/p' "$1")
  [ -n "$parts" ] || rule "$1" _gpu "$command"
  part=0
  while [ $part -lt "${parts:-0}" ]; do
    rule "$1" "_${part}_gpu" "$command -DGPUBAYES_PART=$part"
    part=$((part + 1))
  done
}

write_rules() {
  objects= slow_objects= plain= vector= gpu=
  for source in $(find . -name '*.cpp' -o -name '*.cu' | cut -c3- | LC_ALL=C sort); do
    case $source in
      device/cuda/absent.cpp) [ -n "$nvcc" ] || plain="$plain $source" ;;
      device/cuda/*.cpp) [ -z "$nvcc" ] || plain="$plain $source" ;;
      *kernels.cpp) vector="$vector $source" gpu="$gpu $source" ;;
      *_simd.cpp) vector="$vector $source" ;;
      *.cu) gpu="$gpu $source" ;;
      *) plain="$plain $source" ;;
    esac
  done
  if [ "$build" = unity ]; then
    plain=$(join_sources $plain) vector=$(join_sources $vector)
  fi
  if [ -n "$nvcc" ]; then
    sh ../tools/embed-headers.sh >"$scratch/headers.cc" || die "cannot embed the headers."
    replace device/cuda/headers.cc <"$scratch/headers.cc"
    plain="$plain device/cuda/headers.cc"
  fi

  # Of an inline function's copies the linker keeps the first, which thus runs on any processor.
  cxx='$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS)'
  for source in $plain; do
    [ "$source" = unity/glue.cc ] || rule "$source" "" "$cxx$debug_flags$host_flags"
  done
  # The glue only converts arguments and results, so it gains nothing from full optimisation.
  [ "$build" != unity ] || rule unity/glue.cc "" "$cxx$debug_flags$host_flags -O1"
  for set in $instruction_sets; do
    # Debugging information would multiply the kernels' size and their time to compile.
    command="$cxx -g0 -DGPUBAYES_ISA=$set"
    [ "$set" -ge "$least_tuned" ] || command=$command$quick_flags
    [ "$set" != 2 ] || command=$command$avx512_flags
    for source in $vector; do rule "$source" "_isa$set" "$command"; done
  done
  [ -z "$nvcc" ] || for source in $gpu; do gpu_rules "$source"; done
}
