// A graph of vector operations. A node has a vector of values for each chain, and comes after its
// inputs. Asking for the same node twice gives the same node.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "expr/instructions.h"

namespace gpubayes::ode {
class Problem;
}

namespace gpubayes::expr {

constexpr int kNoScope = -1;

struct Node {
  Code code;
  int length;
  std::vector<int> inputs;
  int operation = 0;
  Index table = 0;  // It is the start of a kLoad, the offset of a kState, or as in Code.
  int rows = 0, columns = 0;
  double value = 0;
  int scope = kNoScope;  // It is the start of the recurrence whose body has this node.
};

class Graph;

// A Value is a handle to a node. Arithmetic on it adds nodes to its graph.
struct Value {
  Graph* graph = nullptr;
  int id = -1;

  const Node& node() const;
  int length() const { return node().length; }
  bool is(double constant) const {
    return node().code == Code::kConstant && node().value == constant;
  }
};

// A Matrix is stored column by column in the graph's data, from the offset `table`.
struct Matrix {
  Index table;
  int rows, columns;
};

class Graph {
 public:
  // The first limit bounds the memory of tracing. The second keeps sums of lengths within an int.
  static constexpr int kMaxNodes = 2'000'000, kMaxElements = 1 << 29;

  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<double>& data() const { return data_; }
  const std::vector<int>& indices() const { return indices_; }
  Index state_size() const { return state_size_; }
  Value at(int id) { return {this, id}; }

  // The best form of a recurrence depends on how many chains will run it.
  int chains() const { return chains_; }
  void set_chains(int chains) { chains_ = chains; }

  Value constant(double value);
  Value control(int number);
  Value draws(Code kind, int length);
  Value state(int length);
  // This starts a new recurrence.
  Value recurrence(int steps);

  // The first two return offsets in the data. The host may later fill a range that it reserved.
  Index intern_data(const double* values, Index count);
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
  // This gives the positions that a kLoad or kGather node reads.
  std::vector<int> positions(const Node& node) const;
  // Each element of x is added to the result at its position.
  Value scatter(Value x, const std::vector<int>& positions, int length);

  Value times(Matrix matrix, Value x);
  Value transpose_times(Matrix matrix, Value x);

  // A kOde node's table is the number that its problem gets here.
  Index add_problem(std::shared_ptr<const ode::Problem> problem);
  const std::shared_ptr<const ode::Problem>& problem(Index number) const {
    return problems_[number];
  }
  bool has_problems() const { return !problems_.empty(); }

  // This adds a node unchecked, such as a copy of another with new inputs of the same lengths.
  Value add(Node node);

 private:
  Value simplify(const std::string& name, const std::vector<Value>& inputs, int length);
  Index intern_indices(const std::vector<int>& values);

  std::vector<Node> nodes_;
  std::unordered_multimap<U64, int> nodes_by_hash_;
  std::vector<double> data_;
  std::vector<int> indices_;
  std::unordered_multimap<U64, Index> data_by_hash_, indices_by_hash_;
  std::vector<std::shared_ptr<const ode::Problem>> problems_;
  Index state_size_ = 0;
  int chains_ = 1;
};

// This refuses a vector that is too long for a graph.
int checked_length(Index length);

// This gives position(i) for each i below `count`.
template <class Position>
std::vector<int> tabulate(int count, Position position) {
  std::vector<int> positions(count);
  for (int i = 0; i < count; ++i) positions[i] = position(i);
  return positions;
}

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

// This marks the results and all the nodes that they depend on.
std::vector<bool> needed_for(const Graph& graph, const std::vector<Value>& results);

// This adds the gradient of a scalar, by reverse-mode differentiation.
Value gradient(Value result, Value variable);

// This adds an operation's partial derivative in that operand. The Value has no graph if that is 0.
Value derivative(Value result, int operand);

// This vectorises identical scalar operations across loop iterations.
std::vector<Value> vectorise(const std::vector<Value>& results);
// This does so too, but first splits short vectors into scalars if that leaves far fewer nodes.
// It then optimises the recurrences.
std::vector<Value> merge_loops(const std::vector<Value>& results);

}  // namespace gpubayes::expr
