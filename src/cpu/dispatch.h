// The choice of instruction set at run time.
#pragma once

#include <type_traits>

#include "cpu/isa.h"
#include "runtime/map_job.h"

namespace gpubayes {

// The best set that the processor has.
Isa best_isa();
// That, or a lesser one named by the variable GPUBAYES_ISA.
Isa chosen_isa();

// Calls body with the set as a compile-time constant.
template <class Body>
auto with_isa([[maybe_unused]] Isa isa, Body body) {
#if defined(GPUBAYES_HAS_AVX)
  if (isa == Isa::kAvx512) return body(std::integral_constant<Isa, Isa::kAvx512>());
  if (isa == Isa::kAvx2) return body(std::integral_constant<Isa, Isa::kAvx2>());
#endif
  return body(std::integral_constant<Isa, Isa::kBaseline>());
}

template <class Scalar>
MapKernel<Scalar> map_kernel_for(Isa isa, const MapJob& job) {
  return with_isa(isa, [&](auto set) {
    return with_operation(job.operation, [&](auto operation) {
      return find_map_kernel<set(), operation(), Scalar>(job.family);
    });
  });
}

}  // namespace gpubayes
