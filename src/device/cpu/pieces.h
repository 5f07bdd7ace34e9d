// Runs a kernel's pieces with the instruction set that this file is being compiled for.
#pragma once

#include "device/cpu/pack_lanes.h"
#include "device/kernel.h"

namespace gpubayes {
namespace GPUBAYES_ISA_NAMESPACE {

// On the CPU, one thread does a piece with the lanes of a pack.
struct ThreadGroup {
  template <class Scalar>
  using Real = Pack<Scalar>;

  GPUBAYES_FN static int rank() { return 0; }
};

template <class Kernel, class... Variant>
GPUBAYES_FLATTEN __attribute__((noinline)) void perform_each(const Kernel& shared, Index begin,
                                                             Index end, Variant... variant) {
  const Kernel kernel = shared;  // The compiler knows that stores leave this copy alone.
  for (Index piece = begin; piece < end; ++piece) perform(kernel, ThreadGroup(), piece, variant...);
}

template <class Kernel>
void run_pieces(const Kernel& kernel, ThreadGroup /*group*/, Index begin, Index end) {
  with_variant(kernel, [&](auto... variant) { perform_each(kernel, begin, end, variant...); });
}

}  // namespace GPUBAYES_ISA_NAMESPACE

template <Isa isa, class Kernel>
void cpu::run(const Kernel& kernel, Index begin, Index end) {
  run_pieces(kernel, simd::ThreadGroup(), begin, end);
}

}  // namespace gpubayes

#define GPUBAYES_KERNEL(...) template void cpu::run<simd::kIsa>(const __VA_ARGS__&, Index, Index)
