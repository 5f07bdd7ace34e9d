// Unrolling writes each element of a vector node as scalar nodes.
#pragma once

#include <functional>

#include "expr/graph.h"

namespace gpubayes::expr {

// This gives element i of the node with that id, as a scalar.
using ElementOf = std::function<Value(int id, int i)>;

// The result is empty if the node is not computed from its inputs' elements, as a state is not.
std::vector<Value> unroll(Graph& graph, const Node& node, const ElementOf& element);

// This is about how many scalar operations the node takes.
double scalar_operations(const Graph& graph, const Node& node);

}  // namespace gpubayes::expr
