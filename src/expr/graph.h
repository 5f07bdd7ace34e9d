// A graph of vector operations. A node has a vector of values for each chain, and comes after its
// inputs. Asking for the same node twice gives the same node.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "expr/instructions.h"

namespace gpubayes::graph {

struct Node {
  Code code;
  int length;
  std::vector<int> inputs;
  int operation = 0;
  Index table = 0;  // for kLoad the start, and for kState the array's offset
  int rows = 0, columns = 0;
  double value = 0;
};

class Graph;

// A node, with arithmetic that adds more.
struct Value {
  Graph* graph = nullptr;
  int id = -1;

  const Node& node() const;
  int length() const { return node().length; }
  bool is(double constant) const {
    return node().code == Code::kConstant && node().value == constant;
  }
};

// A matrix in the graph's data, column by column.
struct Matrix {
  Index table;
  int rows, columns;
};

class Graph {
 public:
  static constexpr int kMostNodes = 2'000'000, kMostElements = 1 << 29;

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<double>& data() const { return data_; }
  const std::vector<int>& indices() const { return indices_; }
  Index state_size() const { return state_size_; }
  Value at(int id) { return {this, id}; }

  Value constant(double value);
  Value control(int number);
  Value draws(Code kind, int length);
  Value state(int length);

  // Places in the data. The host may later fill one that it has reserved.
  Index keep(const double* values, Index count);
  Index reserve(Index count);
  Value data_at(Index table, int length);
  Value vector(const double* values, int length);

  // Each input is as long as the longest, or of length 1.
  Value apply(const std::string& name, const std::vector<Value>& inputs);
  Value repeat(Value x, int length);
  Value reduce(Code kind, Value x);
  Value concatenate(const std::vector<Value>& pieces);

  // Positions count from 0.
  Value gather(Value x, std::vector<int> positions);
  Value slice(Value x, int start, int length);
  // Those that a kLoad or kGather node reads.
  std::vector<int> positions(const Node& node) const;
  // Each element of x is added to the result at its position.
  Value scatter(Value x, const std::vector<int>& positions, int length);

  Value times(Matrix matrix, Value x);
  Value transpose_times(Matrix matrix, Value x);

  // A node like another, with other inputs of the same lengths.
  Value add(Node node);

 private:
  Value simplify(const std::string& name, const std::vector<Value>& inputs, int length);
  Index keep_indices(const std::vector<int>& values);

  std::vector<Node> nodes_;
  std::unordered_multimap<U64, int> nodes_by_hash_;
  std::vector<double> data_;
  std::vector<int> indices_;
  std::unordered_multimap<U64, Index> data_by_hash_, indices_by_hash_;
  Index state_size_ = 0;
};

inline const Node& Value::node() const { return graph->nodes()[id]; }

template <class... More>
Value call(const char* name, Value first, More... more) {
  return first.graph->apply(name, {first, more...});
}

inline Value operator-(Value a) { return call("negate", a); }
#define GPUBAYES_OPERATOR(op)                                                       \
  inline Value operator op(Value a, Value b) { return call(#op, a, b); }            \
  inline Value operator op(Value a, double b) { return a op a.graph->constant(b); } \
  inline Value operator op(double a, Value b) { return b.graph->constant(a) op b; }
GPUBAYES_OPERATOR(+)
GPUBAYES_OPERATOR(-)
GPUBAYES_OPERATOR(*)
GPUBAYES_OPERATOR(/)
GPUBAYES_OPERATOR(<)
GPUBAYES_OPERATOR(>)
#undef GPUBAYES_OPERATOR

inline Value sum(Value x) { return x.graph->reduce(Code::kSum, x); }

// Which nodes the results depend on, themselves included.
std::vector<bool> needed_for(const Graph& graph, const std::vector<Value>& results);

// The gradient of a scalar, by reverse accumulation.
Value gradient(Value result, Value variable);

// An operation's slope in that operand, given its own value. It has no graph if the slope is 0.
Value derivative(Value result, int operand);

// The same values, with the like scalar steps of a loop's turns made into vector operations.
std::vector<Value> vectorise(const std::vector<Value>& results);
// The same, with short vectors first split into scalars if that leaves far fewer nodes.
std::vector<Value> merge_loops(const std::vector<Value>& results);

}  // namespace gpubayes::graph
