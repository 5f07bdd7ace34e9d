// What the user is told of a fault that was worked around, and faults made on purpose.
#pragma once

#include <string>

#include "gpubayes/math/lanes.h"

namespace gpubayes {

// The glue shows a notice as its call returns. Only the main thread may use these.
void post_notice(std::string text);
bool has_notice();
std::string take_notice();

// For tests: the `count`th allocation, copy or launch from now fails, or none if it is 0. Returns
// what was left of the previous count.
Index plan_fault(Index count);
bool fault_due();

}  // namespace gpubayes
