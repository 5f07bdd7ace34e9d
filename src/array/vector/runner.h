// These run a program's passes. The CPU interprets it. The GPU launches a kernel for each step,
// until one for the whole program has been compiled. All three ways give the same values on a
// device.
#pragma once

#include "array/vector/context.h"
#include "array/vector/program.h"

namespace gpubayes::vec {

// Returns how many elements a pass should take, for the sake of memory and of Ctrl-C.
Index pass_length(const Context& context, const Program& program, bool stores);
// This fills in the pass's `found`, and returns when it is done. `remaining` counts the elements of
// this pass and of those that will follow it.
Flags run_pass(const Context& context, const Program& program, Pass pass, Index remaining);
// The steps load from the host's memory.
Flags run_on_host(const Step* steps, int count, Span result);

// This is the GPU's way without a compiler.
Flags run_stepwise(const Context& context, const Program& program, const Pass& pass);
// It needs this many bytes of scratch for each element.
Index stepwise_bytes(const Program& program, bool stores);

}  // namespace gpubayes::vec
