// Entry points that only tests and benchmarks call.
#pragma once

#include "glue/glue.h"

namespace gpubayes::glue {

SEXP inject_fault(SEXP count);
SEXP cgroup_limits(SEXP root);
SEXP replay_rotation(SEXP x, SEXP times);
SEXP graph_source(SEXP handle, SEXP ids, SEXP chains);
SEXP compile_at_once(SEXP flag);
SEXP ode_source(SEXP handle, SEXP ids, SEXP timetable, SEXP differentiate);
SEXP vector_source(SEXP x, SEXP stores);
SEXP kernel_seconds(SEXP operation, SEXP family, SEXP arguments, SEXP n);

}  // namespace gpubayes::glue
