// A recurrence repeats its body for a number of steps, and carries values from each to the next.
// The body's nodes are in the same graph as all others: they are those that depend on its start.
#pragma once

#include "expr/graph.h"

namespace gpubayes::expr {

// This is a carried value as it is at the beginning of a step. `number` tells the carries apart.
Value carry(Value start, Value initial, int number);
// At step s, this is the `length` elements of x from `first` + s * `stride`.
Value step_of(Value start, Value x, int first, int stride, int length);

// These are the positions that a kStep node reads, step after step.
std::vector<int> step_positions(const Node& node, int steps);

// `carries` and `nexts` are in the order of the carries' numbers.
Value end_recurrence(Value start, const std::vector<Value>& carries,
                     const std::vector<Value>& nexts);
// `kind` is kLast or kHistory.
Value result_of(Value end, Code kind, int number);

// These are the nodes of a body that the `values` depend on, in order.
std::vector<int> body_nodes(const std::vector<Value>& values);

struct Body {
  Value start;
  std::vector<Value> carries, nexts;
  std::vector<Value> stacked, summed;  // These are wanted from every step, or added over them.

  int steps() const { return start.node().rows; }
};

// This reads the body of a kEnd node.
Body body_of(Value end);

// A history or a stacked value has one step's elements after another's.
struct BodyResults {
  std::vector<Value> last, history, stacked, summed;
};

// This adds an optimised recurrence. A small body is unrolled into scalars, and what does not feed
// its carries is then computed for all steps at once, outside it.
BodyResults add_recurrence(const Body& body);

// This rebuilds the results, with each of their recurrences optimised.
std::vector<Value> optimise_recurrences(std::vector<Value> results);

}  // namespace gpubayes::expr
