// The GPU's kernels for whole programs, which are compiled at run time.
#pragma once

#include "array/vector/context.h"
#include "array/vector/program.h"

namespace gpubayes::vec {

// Returns the CUDA source of a kernel named "fused". It depends on the steps' formulas and types,
// and on how the pass ends, but on no length, scalar, address or key.
std::string fused_source(const Program& program, const Pass& pass);

// Returns null until the kernel is ready. No call waits for the compiler: another thread runs it,
// once programs of this form have had enough work. The pass is over the whole vector, whose
// elements count as work only the first time that its evaluation asks.
CompiledKernel fused_kernel(const Context& context, const Program& program, const Pass& pass,
                            bool is_first);

// Tests set this, so that every program is compiled and each call waits for that.
inline bool compiles_at_once = false;

// The first waits for the compiler, which must not outlast R. The second also forgets all kernels.
void finish_compiling();
void release_fused_kernels();

}  // namespace gpubayes::vec
