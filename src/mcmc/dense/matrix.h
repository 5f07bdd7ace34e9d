// Views of small dense matrices of doubles, and their places in a block of memory.
#pragma once

#include "base/index.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::dense {

struct Matrix {
  double* first;
  int rows, columns, row_stride, column_stride;

  GPUBAYES_FN double& operator()(int i, int j) const {
    return first[i * row_stride + j * column_stride];
  }
  // This is for a single column.
  GPUBAYES_FN double& operator[](int i) const { return first[i]; }

  GPUBAYES_FN Matrix t() const { return {first, columns, rows, column_stride, row_stride}; }
  GPUBAYES_FN Matrix part(int row, int column, int row_count, int column_count) const {
    return {&(*this)(row, column), row_count, column_count, row_stride, column_stride};
  }
  GPUBAYES_FN Matrix left(int count) const { return part(0, 0, rows, count); }
  GPUBAYES_FN Matrix column(int j) const { return part(0, j, rows, 1); }
};

// A field is a run of matrices of one shape, each column by column, within a record of doubles.
struct Field {
  int offset, rows, columns;

  GPUBAYES_FN int size() const { return rows * columns; }
};

struct Record {
  double* first;

  GPUBAYES_FN Matrix operator()(Field field, int which = 0) const {
    return {first + field.offset + which * field.size(), field.rows, field.columns, 1, field.rows};
  }
};

// Gives out the fields of a record, one after another.
class RecordLayout {
 public:
  // The record starts with a struct of that many bytes.
  explicit RecordLayout(Index header_bytes = 0) : size_(whole_lines(header_bytes / 8)) {}

  Field add(Index rows, Index columns = 1, Index count = 1) {
    const Field field{static_cast<int>(size_), static_cast<int>(rows), static_cast<int>(columns)};
    size_ += whole_lines(rows * columns * count);
    return field;
  }
  Index size() const { return size_; }

 private:
  static Index whole_lines(Index doubles) { return round_up(doubles, 8); }

  Index size_;
};

// A team's eliminate() works on a matrix whose columns are padded to this many rows, and keeps one
// more column for itself.
GPUBAYES_FN constexpr int padded_rows(int rows) { return (rows + 7) / 8 * 8; }
GPUBAYES_FN constexpr int elimination_size(int rows) { return padded_rows(rows) * (rows + 1); }

}  // namespace gpubayes::dense
