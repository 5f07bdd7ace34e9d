// An infusion such as ifelse(t > 10 & t < 10.1, rate, 0) may fall between a step's stages, and
// leave no error to see. So the equations are searched for the times at which they switch.
#pragma once

#include "expr/ode/equations.h"

namespace gpubayes::ode {

struct Switches {
  Value time_left;  // No switch comes sooner. It has no graph if there are none.
  bool has_state;   // A state sets off some of them.
  bool is_forced;   // The slopes also depend on time in a way that is not piecewise linear.
};

Switches find_switches(const Values& slopes, Value time, const Values& states);

}  // namespace gpubayes::ode
