// Small dense algebra inside a kernel, written once for a CPU thread and for a GPU block.
//
// A team runs the same code in all of its threads, with the same values of every scalar. It has
// these operations, and each returns when its results are visible to the whole team:
//
//   each(n, body), each(rows, columns, body)  calls body(i) or body(i, j), in any order
//   sum(n, term), sum(rows, columns, term)    returns the sum of term(i) or term(i, j)
//   each_run(n, body)           calls body(i, Real()) for runs of Real's lanes that cover n
//   once(body)                  calls body() in one thread, after all have finished reading
//   column_dots(to, a, b)       sets to[j] to the product of the two matrices' columns j
//   multiply(to, a, b)          sets to = a b, where the columns of `to` are contiguous
//   add_product(to, a, b, s)    adds s a b to it
//   eliminate(work, symmetric)  is described below
//
// Its log() and exp() are for one thread, and are not inlined.
//
// Code outside these calls may read memory but must not write it, and what it reads must not be
// changed by the next call, unless that is once().
//
// eliminate() is Gaussian elimination of a lower triangular matrix, or of a symmetric one given by
// its lower triangle. It leaves the pivots on the diagonal and the pivot columns below it. Above
// the diagonal it leaves the transpose of the unit lower triangular matrix of its row operations.
#pragma once

#include "gpubayes/math/elementary.h"
#include "mcmc/dense/matrix.h"

namespace gpubayes::dense {

template <class Team, class Entry>
GPUBAYES_FN void assign(Team team, Matrix to, Entry entry) {
  team.each(to.rows, to.columns,
            [&](int i, int j) { to.first[i + j * to.column_stride] = entry(i, j); });
}

template <class Team>
GPUBAYES_FN void copy(Team team, Matrix to, Matrix from) {
  assign(team, to, [&](int i, int j) { return from(i, j); });
}

// This has the elimination of a matrix, in memory for elimination_size(size) doubles.
template <class Team>
class Elimination {
 public:
  // entry(i, j) gives the lower triangle.
  template <class Entry>
  GPUBAYES_FN Elimination(Team team, double* memory, int size, bool symmetric, Entry entry)
      : team_(team), work_{memory, size, size, 1, padded_rows(size)}, scales_(&work_(0, size)) {
    assign(team, {memory, work_.column_stride, size, 1, work_.column_stride},
           [&](int i, int j) { return j <= i && i < size ? entry(i, j) : 0.0; });
    team.eliminate(work_, symmetric);
    team.each(size, [&](int i) { scales_[i] = 1 / (symmetric ? sqrt(work_(i, i)) : work_(i, i)); });
  }

  // The triangle L is the matrix itself, or a symmetric one's Cholesky factor. Its log determinant
  // is finite only if the matrix is finite and positive definite.
  GPUBAYES_FN double log_determinant() const {
    return -team_.sum(work_.rows, [&](int i) { return Team::log(scales_[i]); });
  }
  // This is only for a symmetric matrix.
  GPUBAYES_FN void write_factor(Matrix to) const {
    assign(team_, to, [&](int i, int j) { return j <= i ? work_(i, j) * scales_[j] : 0.0; });
  }
  GPUBAYES_FN void write_inverse(Matrix to) const {
    assign(team_, to, [&](int i, int j) { return inverse(i, j); });
  }
  GPUBAYES_FN void write_inverse_transpose(Matrix to) const {
    assign(team_, to, [&](int i, int j) { return inverse(j, i); });
  }

 private:
  GPUBAYES_FN double inverse(int i, int j) const {
    return j < i ? work_(j, i) * scales_[i] : (j == i ? scales_[i] : 0.0);
  }

  Team team_;
  Matrix work_;
  double* scales_;
};

}  // namespace gpubayes::dense
