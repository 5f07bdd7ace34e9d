#include "expr/linear_algebra.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"

namespace gpubayes::expr {
namespace {

// A chain group factorises a matrix on one thread or block, so a larger one would take hours.
constexpr int kMaxFactorised = 5000;

int columns_of(Value x, int rows) {
  if (rows < 1 || x.length() % rows != 0) throw Error("The matrices do not conform.");
  return x.length() / rows;
}

Value matrix_node(Code code, int length, Value a, Value b, int size, int columns) {
  if (columns_of(a, size) != size) throw Error("The matrix is not square.");
  if (size > kMaxFactorised) throw Error("A matrix to factorise may have at most 5,000 rows.");
  Node node{code, length, {a.id}, 0, 0, size, columns};
  if (b.graph != nullptr) node.inputs.push_back(b.id);
  return a.graph->add(std::move(node));
}

template <class Entry>
Value square_of(Graph& graph, int size, Entry entry) {
  std::vector<double> values(Index{size} * size);
  for (int i = 0; i < size * size; ++i) values[i] = entry(i % size, i / size) ? 1 : 0;
  return graph.vector(values.data(), size * size);
}

Value identity(Graph& graph, int size) {
  return square_of(graph, size, [](int i, int j) { return i == j; });
}

// A product spreads over all threads, so many right-hand sides are multiplied by the inverse.
Value solve_with(Code code, Value a, Value b, int size) {
  const int columns = columns_of(b, size);
  if (columns <= 2 * size) return matrix_node(code, b.length(), a, b, size, columns);
  return product(matrix_node(code, a.length(), a, identity(*a.graph, size), size, size), b, size);
}

// An adjoint of 0 must cancel a missing or infinite value, as in the branch that ifelse() does not
// take. Where the adjoint is not 0, the density is not finite either.
Value finite_part(Value x) {
  const Node& node = x.node();
  const auto first = x.graph->data().begin() + (node.code == Code::kData ? node.table : 0);
  if (node.code == Code::kData && std::all_of(first, first + node.length, is_finite<double>))
    return x;
  return call("ifelse", call("is.finite", x), x, x.graph->constant(0));
}

// This is A B', for matrices with `rows` rows each.
Value outer_product(Value a, Value b, int rows) {
  return cross_product(transpose(a, rows), transpose(b, rows), columns_of(a, rows));
}

}  // namespace

Value transpose(Value x, int rows) {
  const int columns = columns_of(x, rows);
  return x.graph->gather(
      x, tabulate(x.length(), [&](int i) { return i % columns * rows + i / columns; }));
}

// If the result has few elements, their sums are added in parts, to spread over more threads.
Value cross_product(Value a, Value b, int inner) {
  constexpr Index kEnoughElements = 1 << 14;
  const int rows = columns_of(a, inner), columns = columns_of(b, inner);
  const int length = checked_length(Index{rows} * columns);
  if (inner == 1) {
    return a.graph->gather(a, tabulate(length, [&](int i) { return i % rows; })) *
           a.graph->gather(b, tabulate(length, [&](int i) { return i / rows; }));
  }
  const Index terms = std::max<Index>(kMaxTerms, Index{inner} * length / kEnoughElements);
  const int parts = static_cast<int>(divide_up(inner, terms));
  const Value sums = a.graph->add({Code::kProduct,
                                   parts * length,
                                   {a.id, b.id},
                                   inner,
                                   std::min<Index>(terms, inner),
                                   rows,
                                   columns});
  if (parts == 1) return sums;
  return a.graph->scatter(sums, tabulate(sums.length(), [&](int i) { return i % length; }), length);
}

Value product(Value a, Value b, int inner) {
  return cross_product(transpose(a, columns_of(a, inner)), b, inner);
}

Value cholesky(Value a, int size) {
  return matrix_node(Code::kCholesky, a.length(), a, {}, size, 0);
}

Value triangular_solve(Value r, Value b, int size, bool transposed) {
  return solve_with(transposed ? Code::kForwardSolve : Code::kBackSolve, r, b, size);
}

Value solve(Value a, Value b, int size) { return solve_with(Code::kSolve, a, b, size); }

Value determinant(Value a, int size) { return matrix_node(Code::kDeterminant, 2, a, {}, size, 0); }

Value matrix_adjoint(Value result, Value adjoint, int input) {
  Graph& graph = *result.graph;
  const Node node = result.node();
  const Value a = graph.at(node.inputs[0]), b = graph.at(node.inputs.back());
  const int size = node.rows;
  adjoint = graph.repeat(adjoint, node.length);
  if (node.code == Code::kProduct) {
    // The parts are only ever added up, so they all have the same adjoint.
    const Value whole = graph.slice(adjoint, 0, size * node.columns);
    return input == 0 ? product(finite_part(b), transpose(whole, size), node.columns)
                      : product(finite_part(a), whole, size);
  }
  if (node.code == Code::kCholesky) {
    return finite_part(matrix_node(Code::kCholeskyAdjoint, node.length, result, adjoint, size, 0));
  }
  if (node.code == Code::kDeterminant) {
    return call("scale", graph.slice(adjoint, 0, 1),
                solve(transpose(a, size), identity(graph, size), size));
  }
  const bool forward = node.code == Code::kForwardSolve;
  const Value of_b =
      finite_part(node.code == Code::kSolve ? solve(transpose(a, size), adjoint, size)
                                            : triangular_solve(a, adjoint, size, !forward));
  if (input == 1) return of_b;
  const Value x = finite_part(result);
  const Value of_a = forward ? outer_product(x, -of_b, size) : outer_product(-of_b, x, size);
  if (node.code == Code::kSolve) return of_a;
  return call("scale", square_of(graph, size, [](int i, int j) { return i <= j; }), of_a);
}

}  // namespace gpubayes::expr
