// These run a program's passes. The CPU interprets it. The GPU launches a kernel for each step,
// until one for the whole program has been compiled. All three ways give the same values on a
// device.
#pragma once

#include "array/vector/context.h"
#include "array/vector/program.h"

namespace gpubayes::vec {

// This runs `whole` as passes of entire slices, which are short enough for memory and for Ctrl-C.
// It calls `done` after each. If that is empty and no step can warn, the last may be left running.
using PassDone = std::function<void(const Pass&)>;
Flags run_passes(const Context& context, const Program& program, const Pass& whole,
                 void (*check_interrupt)(), const PassDone& done);
// The steps load from the host's memory.
Flags run_on_host(const Step* steps, int count, Span result);

}  // namespace gpubayes::vec
