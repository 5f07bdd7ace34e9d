// The product of small matrices for one instruction set.
#include "device/kernels_begin.h"

#include "gpubayes/linalg/extent.h"
#include "mcmc/product.h"

namespace gpubayes {
namespace {

using Real = simd::Pack<double>;
constexpr Index kWidth = Real::kWidth;

// `strip` holds a pack of the left matrix's rows. This writes the result for the first `rows` of
// them and for `columns` columns.
template <int columns>
GPUBAYES_FLATTEN void multiply_strip(const Product& product, const double* strip, Index row,
                                     Index rows, Index column) {
  Real sums[columns] = {};
  const double* right = product.right + column * product.inner;
  for (Index i = 0; i < product.inner; ++i) {
    const Real left = simd::load(strip + i * kWidth);
    repeat<columns>(
        [&](int c) { sums[c] = mul_add(left, Real(right[i + c * product.inner]), sums[c]); });
  }
  repeat<columns>([&](int c) {
    double* to = product.result + row + (column + c) * product.rows;
    if (rows == kWidth) return simd::store(to, sums[c]);
    double part[kWidth];
    simd::store(part, sums[c]);
    for (Index r = 0; r < rows; ++r) to[r] = part[r];
  });
}

}  // namespace

void run_pieces(const Product& product, simd::ThreadGroup /*group*/, Index /*begin*/,
                Index /*end*/) {
  double* const strip = product.strip;
  constexpr int kColumns = 4;  // Their sums overlap, and share each load of the strip.
  for (Index row = 0; row < product.rows; row += kWidth) {
    const Index rows = min(kWidth, product.rows - row);
    for (Index i = 0; i < product.inner; ++i) {
      const Index first = row + i * product.rows;
      // Lanes past the last row may read the next column, because their sums are dropped.
      if (first + kWidth <= product.rows * product.inner) {
        simd::store(strip + i * kWidth, simd::load(product.left + first));
      } else {
        for (Index r = 0; r < kWidth; ++r) {
          strip[i * kWidth + r] = r < rows ? product.left[first + r] : 0;
        }
      }
    }
    Index column = 0;
    for (; column + kColumns <= product.columns; column += kColumns) {
      multiply_strip<kColumns>(product, strip, row, rows, column);
    }
    for (; column < product.columns; ++column) multiply_strip<1>(product, strip, row, rows, column);
  }
}

GPUBAYES_KERNEL(Product);

}  // namespace gpubayes

#include "device/kernels_end.h"
