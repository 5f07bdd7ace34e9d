// The CPU's interpreters apply an operation to a block of values through this table. Include this
// after device/kernels_begin.h.
#pragma once

#include "expr/operations.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

using BlockFunction = void (*)(const double*, const double*, const double*, int, double*);

template <class Operation>
void compute_block(const double* a, const double* b, const double* c, int count, double* result) {
  using R = std::conditional_t<(Operation::kFlags & vec::kScalar) != 0, double, Pack<double>>;
  for (int i = 0; i < count; i += Lanes<R>::width) {
    Lanes<R>::store(result + i,
                    expr::compute<Operation>(Lanes<R>::load(a + i), Lanes<R>::load(b + i),
                                             Lanes<R>::load(c + i)));
  }
}

#define GPUBAYES_BLOCK(Name, name, arity, flags, formula) &compute_block<vec::operations::Name>,
inline constexpr BlockFunction kBlockFunctions[] = {GPUBAYES_GRAPH_OPERATIONS(GPUBAYES_BLOCK)};
#undef GPUBAYES_BLOCK

#define GPUBAYES_NUMBER(Name, name, arity, flags, formula) k##Name,
enum class Operator { GPUBAYES_GRAPH_OPERATIONS(GPUBAYES_NUMBER) };
#undef GPUBAYES_NUMBER

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
