// The glue for users' own models. R's tracer adds nodes to a graph, and knows each by its number.
#pragma once

#include "glue/glue.h"
#include "models/traced/dynamics.h"

namespace gpubayes::glue {

expr::Graph& graph_of(SEXP handle);
std::vector<expr::Value> values_of(expr::Graph& graph, SEXP ids);

// R keeps compiled models in files.
KernelCache disk_cache();

// The nodes are the position, the log density and the values to keep.
traced::Model read_traced_model(expr::Graph& graph, SEXP ids, int chains);

}  // namespace gpubayes::glue
