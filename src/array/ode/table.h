// This solves a system for each row of a table of parameters. The GPU takes the units in batches,
// and one batch's values cross the bus while another is solved.
#pragma once

#include "array/vector/context.h"
#include "device/staging.h"
#include "expr/ode/solver.h"

namespace gpubayes::ode {

// The values are on the context's device if they are resident, and otherwise on the host.
struct TableColumn {
  double* values;
  bool is_resident;
};

struct Table {
  std::vector<TableColumn> parameters, results;
};

// Returns each unit's Status, or nothing if all were solved.
std::vector<double> solve_table(const vec::Context& context, const System& system,
                                const Timetable& timetable, const Table& table,
                                const KernelCache& cache, const CheckInterrupt& check_interrupt);

}  // namespace gpubayes::ode
