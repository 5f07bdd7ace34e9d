// The team of mcmc/dense/algebra.h on the CPU, which is one thread with vector registers.
#pragma once

#include "device/cpu/pack_lanes.h"
#include "gpubayes/linalg/extent.h"
#include "gpubayes/math/elementary.h"
#include "mcmc/dense/matrix.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

class DenseTeam {
 public:
  template <class Body>
  GPUBAYES_FN static void each(int count, Body body) {
    for (int i = 0; i < count; ++i) body(i);
  }
  template <class Body>
  GPUBAYES_FN static void each(int rows, int columns, Body body) {
    for (int j = 0; j < columns; ++j) {
      for (int i = 0; i < rows; ++i) body(i, j);
    }
  }
  template <class Body>
  GPUBAYES_FN static void each_run(int count, Body body) {
    for (int i = 0; i < count; i += Pack<double>::kWidth) body(i, Pack<double>(0));
  }
  template <class Body>
  GPUBAYES_FN static void once(Body body) {
    body();
  }

  template <class Term>
  GPUBAYES_FN static double sum(int count, Term term) {
    double total = 0;
    for (int i = 0; i < count; ++i) total += term(i);
    return total;
  }
  template <class Term>
  GPUBAYES_FN static double sum(int rows, int columns, Term term) {
    return sum(columns, [&](int j) { return sum(rows, [&](int i) { return term(i, j); }); });
  }

  GPUBAYES_FLATTEN __attribute__((noinline)) static void column_dots(double* to, dense::Matrix a,
                                                                     dense::Matrix b) {
    const bool contiguous = a.row_stride == 1 && b.row_stride == 1;
    for (int j = 0; j < a.columns; ++j) {
      Vector sums{};
      int i = 0;
      for (; contiguous && i + kWidth <= a.rows; i += kWidth) {
        sums = instruction::fuse(get(&a(i, j)), get(&b(i, j)), sums);
      }
      to[j] = sum(kWidth, [&](int lane) { return sums[lane]; }) +
              sum(a.rows - i, [&](int rest) { return a(i + rest, j) * b(i + rest, j); });
    }
  }

  GPUBAYES_FLATTEN __attribute__((noinline)) static double log(double x) {
    return gpubayes::log(x);
  }
  GPUBAYES_FLATTEN __attribute__((noinline)) static double exp(double x) {
    return gpubayes::exp(x);
  }

  GPUBAYES_FN static void multiply(dense::Matrix to, dense::Matrix a, dense::Matrix b) {
    product({to, a, b, 1, false});
  }
  GPUBAYES_FN static void add_product(dense::Matrix to, dense::Matrix a, dense::Matrix b,
                                      double factor = 1) {
    product({to, a, b, factor, true});
  }

  GPUBAYES_FLATTEN __attribute__((noinline)) static void eliminate(dense::Matrix work,
                                                                   bool symmetric) {
    const int size = work.rows;
    double* const pivot_column = &work(0, size);
    for (int j = 0; j + 1 < size; ++j) {
      const int end = symmetric ? size : j + 1;
      for (int r = 0; r < end; r += kWidth) put(pivot_column + r, get(&work(r, j)));
      for (int r = end; r % kWidth != 0; ++r) pivot_column[r] = 0;
      pivot_column[j] = 1;
      const double inverse_pivot = -1 / work(j, j);
      for (int c = j + 1; c < size; ++c) {
        const double multiplier = work(c, j) * inverse_pivot;
        double* const column = &work(0, c);
        for (int r = 0; r < end; r += kWidth) {
          put(column + r,
              instruction::fuse(spread(multiplier), get(pivot_column + r), get(column + r)));
        }
        column[j] = multiplier;
      }
    }
  }

 private:
  using Vector = Register<double>;
  static constexpr int kWidth = kRegisterBytes / sizeof(double);
  // The sums of a tile fill three quarters of the registers.
  static constexpr int kTileRegisters = 3, kTileColumns = kIsa == Isa::kAvx512 ? 8 : 4;
  // A strip of this many columns of the left matrix stays in the first cache.
  static constexpr int kMaxInner = 160;

  struct Operands {
    dense::Matrix to, a, b;
    double factor;
    bool adding;
  };

  GPUBAYES_FN static Vector get(const double* from) {
    return *reinterpret_cast<const Vectors<double>::Unaligned*>(from);
  }
  GPUBAYES_FN static void put(double* to, Vector value) {
    *reinterpret_cast<Vectors<double>::Unaligned*>(to) = value;
  }
  GPUBAYES_FN static Vector spread(double value) { return value - Vector{}; }

  // `strip` has the left matrix's columns, each padded to `registers` vectors.
  template <int registers, int columns>
  GPUBAYES_FN static void multiply_tile(const Operands& part, const Vector* strip, int column) {
    Vector sums[columns][registers] = {};
    const Index row_stride = part.b.row_stride, column_stride = part.b.column_stride;
    const double* right = &part.b(0, column);
    for (int m = 0; m < part.a.columns; ++m, strip += registers, right += row_stride) {
      repeat<columns>([&](int c) {
        const Vector value = spread(right[c * column_stride]);
        repeat<registers>(
            [&](int r) { sums[c][r] = instruction::fuse(strip[r], value, sums[c][r]); });
      });
    }
    // The last vector ends at the last row, and so may overlap the one before it.
    const int rows = part.to.rows;
    repeat<columns>([&](int c) {
      double* const to = &part.to(0, column + c);
      if (rows < kWidth) {
        for (int i = 0; i < rows; ++i)
          to[i] = (part.adding ? to[i] : 0) + part.factor * sums[c][0][i];
        return;
      }
      if (part.adding) {
        repeat<registers>([&](int r) {
          sums[c][r] = get(to + min(r * kWidth, rows - kWidth)) + part.factor * sums[c][r];
        });
      }
      repeat<registers>([&](int r) { put(to + min(r * kWidth, rows - kWidth), sums[c][r]); });
    });
  }

  template <int registers>
  GPUBAYES_FLATTEN __attribute__((noinline)) static void multiply_strip(const Operands part) {
    Vector strip[kMaxInner * registers];
    const int rows = part.a.rows;
    for (int m = 0; m < part.a.columns; ++m) {
      repeat<registers>([&](int r) {
        const double* from = &part.a(max(min(r * kWidth, rows - kWidth), 0), m);
        Vector values{};
        if (rows < kWidth) {
          for (int i = 0; i < rows; ++i) values[i] = from[Index{i} * part.a.row_stride];
        } else if (part.a.row_stride == 1) {
          values = get(from);
        } else {
          repeat<kWidth>([&](int i) { values[i] = from[Index{i} * part.a.row_stride]; });
        }
        strip[m * registers + r] = values;
      });
    }
    int column = 0;
    for (; column + kTileColumns <= part.to.columns; column += kTileColumns) {
      multiply_tile<registers, kTileColumns>(part, strip, column);
    }
    for (; column + 2 <= part.to.columns; column += 2)
      multiply_tile<registers, 2>(part, strip, column);
    if (column < part.to.columns) multiply_tile<registers, 1>(part, strip, column);
  }

  __attribute__((noinline)) static void product(const Operands& whole) {
    const int inner = whole.a.columns;
    for (int row = 0, rows = 0; row < whole.to.rows; row += rows) {
      // A strip of a few rows would be slow, so the last two share what is left.
      const int left = whole.to.rows - row;
      rows = left <= kTileRegisters * kWidth         ? left
             : left <= (kTileRegisters + 1) * kWidth ? 2 * kWidth
                                                     : kTileRegisters * kWidth;
      for (int first = 0; first == 0 || first < inner; first += kMaxInner) {
        const int count = min(kMaxInner, inner - first);
        const Operands part{whole.to.part(row, 0, rows, whole.to.columns),
                            whole.a.part(row, first, rows, count),
                            whole.b.part(first, 0, count, whole.b.columns), whole.factor,
                            whole.adding || first > 0};
        if (rows <= kWidth) {
          multiply_strip<1>(part);
        } else if (rows <= 2 * kWidth) {
          multiply_strip<2>(part);
        } else {
          multiply_strip<kTileRegisters>(part);
        }
      }
    }
  }
};

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
