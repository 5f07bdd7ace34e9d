// The glue of gpu_ode(), by itself and within a traced model.
#pragma once

#include "expr/ode/node.h"
#include "glue/glue.h"

namespace gpubayes::glue {

// The list is from R's ode_timetable().
ode::Timetable read_timetable(SEXP list);
// The first nodes are the fields of a Traced, in order.
ode::Traced read_traced(const ode::Values& nodes);

// The other nodes are the columns.
expr::Value add_ode(const ode::Values& nodes, SEXP timetable);

SEXP ode_solve(SEXP handle, SEXP ids, SEXP timetable, SEXP columns, SEXP options);

}  // namespace gpubayes::glue
