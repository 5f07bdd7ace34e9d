// Random normal vectors and Wishart matrices. See triangular.h for Matrix and Vector.
#pragma once

#include "gpubayes/linalg/triangular.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes {

// A Vector whose entries are adjacent in memory.
template <class Real>
struct VectorView {
  Real* values;

  GPUBAYES_FN Real operator[](int i) const { return values[i]; }
  GPUBAYES_FN void set(int i, Real value) const { values[i] = value; }
};

// This calls body(j, z) with a standard normal z for each j of an Extent.
template <class Size, class Real, class Body>
GPUBAYES_FN void each_normal(Size size, Stream<Real>& stream, Body body) {
  if constexpr (Size::kUnrolled) {
    Pair<Real> normals{Real(0), Real(0)};
    size.each([&](int j) {
      if (j % 2 == 0) normals = stream.normals();
      body(j, j % 2 == 0 ? normals.first : normals.second);
    });
  } else {
    for (int j = 0; j < size.size; j += 2) {
      const Pair<Real> normals = stream.normals();
      body(j, normals.first);
      if (j + 1 < size.size) body(j + 1, normals.second);
    }
  }
}

template <class Real, class Vector>
GPUBAYES_OUTLINE void fill_normals(Stream<Real>& stream, Vector x, int begin, int end) {
  each_normal(AnyExtent{end - begin}, stream, [&](int j, Real z) { x.set(begin + j, z); });
}

// This draws the square root of a chi-squared variate, which underflows later than the variate.
template <class Real>
GPUBAYES_OUTLINE GammaDraw<Real> draw_chi(Stream<Real>& stream, double degrees) {
  const GammaDraw<Real> draw = draw_gamma(stream, Real(degrees / 2));
  return {sqrt(2 * draw.size), Real(0.5) * draw.log_shrink};
}

// In Bartlett's decomposition, A is lower triangular with standard normals below its diagonal. If
// the diagonal has chi draws on df, df - 1, ... degrees of freedom, A A' is Wishart(df, I); if it
// has them in reverse order, A' A is. This draws column j of A, with `degrees` for its chi draw.
template <class Real, class Vector>
GPUBAYES_FN void draw_bartlett_column(Stream<Real>& stream, double degrees, Vector column, int j,
                                      int size) {
  column.set(j, draw_chi(stream, degrees).value());
  fill_normals(stream, column, j + 1, size);
}

// This draws a Wishart or inverse Wishart matrix with scale L L'. The draw is B B', where B = L A,
// or B A = L for the inverse. result.column(j) is a Vector; the inverse also uses column `size`.
template <class Real, class Lower, class Result>
GPUBAYES_FN void draw_wishart(Stream<Real>& stream, double degrees, Lower lower, bool inverse,
                              Result result, int size) {
  for (int j = size - 1; j >= 0; --j) {
    const auto a = result.column(inverse ? size : j);
    draw_bartlett_column(stream, degrees - (inverse ? size - 1 - j : j), a, j, size);
    if (inverse) {
      for (int i = j; i < size; ++i) {
        Real rest = lower(i, j);
        for (int m = j + 1; m <= i; ++m) rest = mul_add(-result(i, m), a[m], rest);
        result.column(j).set(i, rest / a[j]);
      }
    } else {
      multiply_lower<Real>(lower, a, j, size);
    }
  }
  // In this order, no entry of B is replaced before its last use.
  for (int j = size - 1; j >= 0; --j) {
    for (int i = size - 1; i >= j; --i) {
      Real entry = Real(0);
      for (int m = 0; m <= j; ++m) entry = mul_add(result(i, m), result(j, m), entry);
      result.column(j).set(i, entry);
      result.column(i).set(j, entry);
    }
  }
}

}  // namespace gpubayes
