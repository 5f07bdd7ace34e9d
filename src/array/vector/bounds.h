// A warning is due at the call that causes it. So a call may be left pending only if the bounds of
// its arguments show that it has none.
#pragma once

#include "array/vector/program.h"

namespace gpubayes::vec {

// Tells whether some arguments could make the step warn.
bool can_warn(const Step& step);
// Tells whether the bounds rule out any warning from the program's last step.
bool is_silent(const Program& program);

}  // namespace gpubayes::vec
