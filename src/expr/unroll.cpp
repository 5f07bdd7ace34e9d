#include "expr/unroll.h"

#include "expr/matrices.h"
#include "expr/operations.h"

namespace gpubayes::expr {
namespace {

// This team of matrices.h adds nodes.
struct NodeTeam {
  static constexpr bool kHasManyThreads = false;

  Graph* graph;

  Value constant(double value) const { return graph->constant(value); }
  static Value sqrt(Value x) { return call("sqrt", x); }
  static Value log(Value x) { return call("log", x); }
  static Value abs(Value x) { return call("abs", x); }
  static Value if_equal(Value a, Value b, Value yes, Value no) {
    return a.id == b.id ? yes : call("ifelse", call("==", a, b), yes, no);
  }
  static Value if_greater(Value a, Value b, Value yes, Value no) {
    return call("ifelse", a > b, yes, no);
  }

  // Small matrices often have structural zeros.
  template <class First, class Second>
  Value dot(int begin, int end, First first, Second second) const {
    Value total = constant(0);
    for (int k = begin; k < end; ++k) {
      const Value a = first(k), b = second(k);
      if (!a.is(0) && !b.is(0)) total = total + a * b;
    }
    return total;
  }
  template <class View, class Vector, class Finish>
  void each_dot(Range columns, Range terms, View matrix, Vector vector, Finish finish) const {
    each(columns.begin, columns.end, [&](int i) {
      finish(i, dot(
                    terms.begin, terms.end, [&](int k) { return matrix(k, i); }, vector));
    });
  }
  template <class Body>
  static void each(int begin, int end, Body body) {
    for (int i = begin; i < end; ++i) body(i);
  }
  template <class Body>
  static void each(int begin, int end, int columns, Body body) {
    for (int c = 0; c < columns; ++c) each(begin, end, [&](int i) { body(i, c); });
  }
};

std::vector<Value> elements_of(Graph& graph, int id, const ElementOf& element) {
  std::vector<Value> parts(graph.at(id).length());
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = element(id, static_cast<int>(i));
  return parts;
}

// This gives element i of a node whose elements do not depend on each other.
Value unroll_element(Graph& graph, const Node& node, const ElementOf& element, int i) {
  const NodeTeam team{&graph};
  const auto data = [&](Index offset) { return graph.constant(graph.data()[node.table + offset]); };
  const auto index = [&](int offset) { return graph.indices()[node.table + offset]; };
  const auto input = [&](int k) { return element(node.inputs[0], k); };
  switch (node.code) {
    case Code::kData:
      return data(i);
    case Code::kLoad:
      return input(static_cast<int>(node.table) + i);
    case Code::kGather:
      return input(index(i));
    case Code::kSegment:
      return team.dot(
          index(i), index(i + 1), [&](int k) { return input(index(k)); },
          [&](int /*k*/) { return team.constant(1); });
    case Code::kRowDot:
      return team.dot(
          0, node.columns, [&](int j) { return data(Index{j} * node.rows + i); }, input);
    case Code::kColumnDot: {
      const Terms terms = column_dot_terms(node.rows, node.columns, i);
      return team.dot(
          terms.begin, terms.end, [&](int k) { return data(terms.first + k); }, input);
    }
    case Code::kProduct: {
      const Terms terms = product_terms(node.operation, node.table, node.rows, node.columns, i);
      return team.dot(
          terms.begin, terms.end, [&](int k) { return input(static_cast<int>(terms.first) + k); },
          [&](int k) { return element(node.inputs[1], static_cast<int>(terms.second) + k); });
    }
    case Code::kOperation: {
      std::vector<Value> operands;
      operands.reserve(node.inputs.size());
      for (const int id : node.inputs) {
        operands.push_back(element(id, graph.at(id).length() > 1 ? i : 0));
      }
      const std::string name = kOperations[node.operation].name;
      return name == "as.double" ? operands[0] : graph.apply(name, operands);
    }
    case Code::kSum:
    case Code::kMax: {
      Value total = input(0);
      for (int k = 1; k < graph.at(node.inputs[0]).length(); ++k) {
        total = call(node.code == Code::kSum ? "+" : "pmax", total, input(k));
      }
      return total;
    }
    default:
      return {};
  }
}

}  // namespace

std::vector<Value> unroll(Graph& graph, const Node& node, const ElementOf& element) {
  std::vector<Value> parts;
  if (node.code == Code::kConcat) {
    for (const int input : node.inputs) {
      for (const Value part : elements_of(graph, input, element)) parts.push_back(part);
    }
  } else if (is_matrix(node.code)) {
    std::vector<Value> first = elements_of(graph, node.inputs[0], element);
    std::vector<Value> second = elements_of(graph, node.inputs.back(), element);
    parts.resize(node.length + matrix_scratch(node.code, node.rows));
    run_matrix(NodeTeam{&graph}, node.code, node.rows, node.columns, first.data(), second.data(),
               parts.data());
    parts.resize(node.length);
  } else {
    for (int i = 0; i < node.length; ++i) {
      parts.push_back(unroll_element(graph, node, element, i));
      if (parts.back().graph == nullptr) return {};
    }
  }
  return parts;
}

double scalar_operations(const Graph& graph, const Node& node) {
  const double length = node.length, rows = node.rows;
  switch (node.code) {
    case Code::kOperation:
    case Code::kCarry:
    case Code::kStep:
      return length;
    case Code::kSum:
    case Code::kMax:
    case Code::kSegment:
      return graph.nodes()[node.inputs[0]].length;
    case Code::kRowDot:
    case Code::kColumnDot:
      return 2 * rows * node.columns;
    case Code::kProduct:
      return 2 * rows * node.columns * node.operation;
    default:
      return is_matrix(node.code) ? matrix_operations(node.code, node.rows, node.columns) : 0;
  }
}

}  // namespace gpubayes::expr
