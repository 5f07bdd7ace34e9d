// A system is equations with their derivatives, as straight-line code that either back end can run.
#pragma once

#include <array>

#include "expr/ode/equations.h"
#include "expr/ode/job.h"
#include "expr/program.h"

namespace gpubayes::ode {

// A kLoad's `operation` says which of these it reads, at `start`. A kStore writes a result there.
enum Source { kTimeSource, kVariableSource, kParameterSource };

struct System {
  Form form;
  std::array<expr::Stage, kParts> parts;

  Index instructions() const;
  // This is a rough time for one unit on one core.
  double seconds(double stops) const;
};

// There is a direction of sensitivities for each of those parameters.
System make_system(Equations equations, const std::vector<int>& directions, Method method);

}  // namespace gpubayes::ode
