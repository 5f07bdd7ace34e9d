// These algorithms work on whole matrices, stored column by column, for all the chains of a group.
//
// A Team has the type's constant(), sqrt(), log(), abs(), if_equal() and if_greater(), and two ways
// to share out work, which return when all of it is done. each() runs over one or two indices.
// each_dot(columns, terms, matrix, vector, finish) calls finish(i, sum) for each column i, with the
// sum of matrix(k, i) * vector(k) over the terms k. The teams are a CPU thread, a GPU block, and
// one that adds scalar nodes to a graph.
#pragma once

#include "expr/instructions.h"

namespace gpubayes::expr {

struct Range {
  int begin, end;
};

// The Pointer has [] and gives a reference to an element.
template <class Pointer>
struct MatrixView {
  Pointer values;
  int rows, start = 0;

  GPUBAYES_FN decltype(auto) operator()(int i, int j) const {
    return values[Index{j} * rows + start + i];
  }
};

// A symmetric matrix can be read either way. Threads that take neighbouring columns should read
// neighbouring elements.
template <class Team, class View>
GPUBAYES_FN auto symmetric(View matrix) {
  return [matrix](int k, int i) { return Team::kHasManyThreads ? matrix(i, k) : matrix(k, i); };
}

// This finds the upper triangular R with R'R = A, row by row. Until the end, the diagonal holds its
// squares and the lower triangle mirrors the upper.
template <class Team, class View>
GPUBAYES_FN void factorise(const Team& team, View a, View r) {
  const int size = a.rows;
  for (int j = 0; j < size; ++j) {
    team.each_dot(
        {j, size}, {0, j}, symmetric<Team>(r), [&](int k) { return r(k, j); },
        [&](int i, auto earlier) { r(j, i) = a(j, i) - earlier; });
    const auto inverse = team.constant(1) / team.sqrt(r(j, j));
    team.each(j + 1, size, [&](int i) { r(i, j) = r(j, i) = r(j, i) * inverse; });
  }
  team.each(0, size, size, [&](int i, int j) {
    if (i >= j) r(i, j) = i == j ? team.sqrt(r(i, j)) : team.constant(0);
  });
}

// This runs factorise() backwards, to turn R's adjoint into that of A's upper triangle. Until the
// end, S is that adjoint plus its transpose.
template <class Team, class View>
GPUBAYES_FN void factorise_adjoint(const Team& team, View r, View adjoint, View s) {
  const int size = r.rows;
  for (int j = size - 1; j >= 0; --j) {
    const auto inverse = team.constant(1) / r(j, j);
    const auto row = [&](int k) { return r(j, k); };
    const auto finish = [&](int i, auto later) {
      s(i, j) = s(j, i) = (adjoint(j, i) - later) * inverse;
    };
    team.each_dot({j + 1, size}, {j + 1, size}, symmetric<Team>(s), row, finish);
    team.each_dot({j, j + 1}, {j + 1, size}, s, row, finish);
  }
  team.each(0, size, size, [&](int i, int j) {
    if (i >= j) s(i, j) = i == j ? s(i, j) * team.constant(0.5) : team.constant(0);
  });
}

// This solves R X = B, or R'X = B, by substitution. X's rows are divided by R's diagonal at the
// end.
template <class Team, class View>
GPUBAYES_FN void substitute(const Team& team, View r, View b, View x, int columns, bool transpose) {
  const int size = r.rows;
  team.each(0, size, columns, [&](int i, int c) { x(i, c) = b(i, c); });
  for (int done = 0; done + 1 < size; ++done) {
    const int j = transpose ? done : size - 1 - done;
    const auto inverse = team.constant(1) / r(j, j);
    team.each(transpose ? j + 1 : 0, transpose ? size : j, columns, [&](int i, int c) {
      x(i, c) = x(i, c) - (transpose ? r(j, i) : r(i, j)) * (x(j, c) * inverse);
    });
  }
  team.each(0, size, columns, [&](int i, int c) { x(i, c) = x(i, c) / r(i, i); });
}

// This is Gauss-Jordan elimination with partial pivoting on W = [B A], which turns B into A^-1 B.
// With no B, it writes the log modulus and the sign of A's determinant to `result`. The chains
// choose different pivots, so rows are exchanged by selection.
template <class Team, class View>
GPUBAYES_FN void eliminate(const Team& team, View a, View b, View result, int columns) {
  const int size = a.rows;
  const View w{result.values, size, columns > 0 ? 0 : 2};
  team.each(0, size, columns + size,
            [&](int i, int c) { w(i, c) = c < columns ? b(i, c) : a(i, c - columns); });
  const auto zero = team.constant(0), one = team.constant(1);
  auto log_modulus = zero, sign = one;
  for (int j = 0; j < size; ++j) {
    const int own = columns + j;
    auto pivot = w(j, own), row = team.constant(j);
    for (int i = j + 1; i < size; ++i) {
      const auto candidate = team.abs(w(i, own)), best = team.abs(pivot);
      row = team.if_greater(candidate, best, team.constant(i), row);
      pivot = team.if_greater(candidate, best, w(i, own), pivot);
    }
    auto inverse = one / pivot;
    if (columns == 0) {
      inverse = team.if_equal(pivot, zero, zero, inverse);
      log_modulus = log_modulus + team.log(team.abs(pivot));
      sign = team.if_equal(row, team.constant(j), sign, zero - sign);
      sign = team.if_greater(zero, pivot, zero - sign, sign);
    }
    team.each(0, columns + size - j - 1, [&](int k) {
      const int c = k < columns ? k : k + j + 1;
      auto value = w(j, c);
      for (int i = j + 1; i < size; ++i) {
        value = team.if_equal(row, team.constant(i), w(i, c), value);
      }
      value = value * inverse;
      const auto exchanged = w(j, c) - w(j, own) * value;
      for (int i = columns > 0 ? 0 : j + 1; i < size; ++i) {
        const auto rest = w(i, c) - w(i, own) * value;
        w(i, c) = i > j ? team.if_equal(row, team.constant(i), exchanged, rest) : rest;
      }
      w(j, c) = value;
    });
  }
  if (columns == 0) team.each(0, 2, [&](int i) { result(i, 0) = i == 0 ? log_modulus : sign; });
}

// The result must have room for matrix_scratch() more values than the node has.
template <class Team, class Pointer>
GPUBAYES_FN void run_matrix(const Team& team, Code code, int rows, int columns, Pointer first,
                            Pointer second, Pointer result) {
  const MatrixView<Pointer> a{first, rows}, b{second, rows}, x{result, rows};
  if (code == Code::kCholesky) return factorise(team, a, x);
  if (code == Code::kCholeskyAdjoint) return factorise_adjoint(team, a, b, x);
  if (code == Code::kSolve || code == Code::kDeterminant) return eliminate(team, a, b, x, columns);
  substitute(team, a, b, x, columns, code == Code::kForwardSolve);
}

}  // namespace gpubayes::expr
