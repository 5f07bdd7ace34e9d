# Sourced by configure. choose_cpu_code decides what the CPU's code is compiled for, and sets:
#   instruction_sets  the sets to build, numbered as in Isa: 0 is the baseline, 1 AVX2, 2 AVX-512
#   least_tuned       the least set that is optimised in full
#   quick_flags       the flags of the sets below that
#   avx512_flags      the flags of set 2
#   host_flags        the flags of the code that is not vector code

# Prints the best set of this machine, or nothing if a program built here cannot run here.
native_set() {
  compiles '#include <cstdio>
#include "device/cpu/processor.h"
int main() { std::printf("%d", static_cast<int>(gpubayes::cpu::processor_isa())); }' \
    -Isrc -DGPUBAYES_BEST_ISA=2 && "$scratch/test" 2>/dev/null
}

# accepted FLAG... prints the flags if the compiler takes them all and does not warn of the first.
accepted() {
  compiles 'int main() {}' "$@" && ! grep -q -e "$1" "$scratch/log" && printf ' %s' "$@"
}

choose_cpu_code() {
  instruction_sets=0 least_tuned=0
  # On Windows, gcc does not align the stack for AVX registers.
  if compiles '#if !defined(__x86_64__) || defined(_WIN32)
#error
#endif
int main() { return __builtin_cpu_supports("avx512dq"); }'; then
    origin="as asked"
    [ "$cpu_architecture" != native ] || origin="as on this machine"
    case $cpu_architecture$(native_set) in
      native2 | avx512*)
        instruction_sets="0 1 2" least_tuned=2
        say "vector code: AVX-512 $origin, and slower code for AVX2 and SSE2"
        ;;
      native1 | avx2*)
        instruction_sets="0 1" least_tuned=1
        say "vector code: AVX2 $origin, and slower code for SSE2"
        ;;
      *)
        # A machine without AVX2 is most often an emulator, whose package will run elsewhere.
        instruction_sets="0 1 2"
        say "vector code: AVX-512, AVX2 and SSE2, all optimised in full"
        ;;
    esac
  else
    say "vector code: baseline"
  fi

  # Without -fexpensive-optimizations, gcc leaves out vzeroupper, and later SSE2 code stalls.
  quick_flags=" -O1 -DGPUBAYES_QUICK_BUILD$(accepted -fexpensive-optimizations)"

  # gcc 12 and 13 turn some permutations of eight doubles, such as {0, 1, 2, 7, 4, 5, 6, 7}, into a
  # vpermilpd, which cannot cross lanes. The kernels are vector code already, so only the vectoriser
  # of straight-line code would make such a permutation.
  avx512_flags=$(accepted -fno-tree-slp-vectorize)

  # On code that is not vector code, these passes take a quarter of gcc's time, and gain no speed.
  host_flags=$(accepted -fno-gcse -fno-ipa-cp -fno-ipa-icf -fno-ipa-sra -fno-partial-inlining \
    -fno-rerun-cse-after-loop -fno-schedule-insns2 -fno-thread-jumps -fno-tree-pta -fno-tree-vrp)
}
