// A user's differential equations, as scalar nodes of a graph of their own.
#pragma once

#include "expr/graph.h"

namespace gpubayes::ode {

using expr::Value;
using Values = std::vector<Value>;

// These are nodes of the graph in which the user's function was traced.
struct Traced {
  // It is a state that stands for the time, the states, and a unit's value of each column.
  Value argument;
  Value slopes;
  Value start;   // It has the first states, and then the first time.
  Value report;  // It has the result's columns.
};

// A parameter is a unit's value of a column, or one that all units share.
struct Parameter {
  int column;  // It is -1 if the value is shared.
  Value shared;
};

// The numbers are those of nodes of `graph`.
struct Equations {
  expr::Graph graph;
  int time;
  std::vector<int> states, parameters, slopes, start, report;
};

// The equations have only the parameters that they use, which this lists. Whatever they take from
// the traced graph's other states is a shared one.
Equations extract_equations(const Traced& traced, std::vector<Parameter>& parameters);

// This marks the nodes that depend on any of those that are already marked.
std::vector<bool> dependents(const expr::Graph& graph, std::vector<bool> marked);
// This marks those that depend on any state but the `argument`.
std::vector<bool> varying_nodes(Value argument);

}  // namespace gpubayes::ode
