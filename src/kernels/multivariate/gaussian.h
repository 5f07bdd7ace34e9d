// The families built on normal vectors: the normal, the t, the Wishart and its inverse.
#pragma once

#include "gpubayes/random/gamma.h"
#include "kernels/multivariate/record.h"

namespace gpubayes::multivariate {

template <class Real>
GPUBAYES_OUTLINE void fill_normals(Stream<Real>& stream, Record<Real> x, int begin, int end) {
  for (int i = begin; i < end; i += 2) {
    const Pair<Real> z = stream.normals();
    x.set(i, z.first);
    if (i + 1 < end) x.set(i + 1, z.second);
  }
}

// The root of a chi-squared draw, which need not underflow where the draw would.
template <class Real>
GPUBAYES_OUTLINE Real draw_chi(Stream<Real>& stream, double degrees) {
  const GammaDraw<Real> draw = draw_gamma(stream, Real(degrees / 2));
  const Real root = sqrt(2 * draw.size);
  return degrees < 2 ? root * exp(Real(0.5) * draw.log_shrink) : root;
}

template <class Real>
GPUBAYES_FN Real student_log_density(const Model& model, Record<Real> x) {
  const int k = model.k;
  const double* centre = model.shared + Index{k} * k;
  MaskOf<Real> missing(false);
  for (int i = 0; i < k; ++i) {
    missing = missing || is_nan(x[i]);
    x.set(i, x[i] - centre[i]);
  }
  const Real squares = solve_lower(SharedFactor<Real>{model.shared, k}, x, 0, k);
  const Real fall =
      is_finite(model.degrees) ? (model.degrees + k) * log1p(squares / model.degrees) : squares;
  return when(missing, not_a_number<Real>())
      .when(!is_finite(squares), -infinity<Real>())
      .otherwise(model.constant - Real(0.5) * fall);
}

template <class Real>
GPUBAYES_FN void draw_student(const Model& model, Stream<Real>& stream, Record<Real> x) {
  const int k = model.k;
  const double* centre = model.shared + Index{k} * k;
  fill_normals(stream, x, 0, k);
  multiply_lower(SharedFactor<Real>{model.shared, k}, x, 0, k);
  const Real scale =
      is_finite(model.degrees) ? sqrt(model.degrees) / draw_chi(stream, model.degrees) : Real(1);
  for (int i = 0; i < k; ++i) {
    x.set(i, model.variant ? (x[i] + centre[i]) * scale : x[i] * scale + centre[i]);
  }
}

// Rows i and j of a matrix, multiplied over the columns [0, end).
template <class Real>
GPUBAYES_FN Real row_product(OwnMatrix<Real> matrix, int i, int j, int end) {
  Real sum = Real(0);
  for (int m = 0; m < end; ++m) sum = mul_add(matrix(i, m), matrix(j, m), sum);
  return sum;
}

// With x = C C' and the scale L L', the exponent's trace is the sum of squares of L^-1 C, or for
// the inverse Wishart of C^-1 L. The record has a spare column.
template <class Real>
GPUBAYES_FN Real wishart_log_density(const Model& model, Record<Real> record) {
  const int k = model.k;
  const OwnMatrix<Real> x{record, k};
  const SharedFactor<Real> factor{model.shared, k};
  const Record<Real> spare = x.column(k);

  // Asymmetry is measured on the scale of a correlation, and allowed what solve() leaves behind.
  MaskOf<Real> unusable(false), outside(false);
  for (int j = 0; j < k; ++j) {
    spare.set(j, sqrt(abs(x(j, j))));
    for (int i = 0; i <= j; ++i) {
      const Real room = Real(1e-6) * max(spare[i] * spare[j], abs(x(i, j)));
      unusable = unusable || is_nan(x(i, j)) || is_nan(x(j, i)) || abs(x(i, j) - x(j, i)) > room;
    }
  }

  Real log_determinant = Real(0), trace = Real(0);
  for (int j = 0; j < k; ++j) {
    const Real pivot = x(j, j) - row_product(x, j, j, j), root = sqrt(pivot);
    outside = outside || !(pivot > 0);
    log_determinant = log_determinant + log(pivot);
    x.column(j).set(j, root);
    for (int i = j + 1; i < k; ++i) x.column(j).set(i, (x(i, j) - row_product(x, i, j, j)) / root);
  }
  for (int j = 0; j < k; ++j) {
    if (model.variant) {
      for (int i = j; i < k; ++i) spare.set(i, factor(i, j));
      trace = trace + solve_lower(x, spare, j, k);
    } else {
      trace = trace + solve_lower(factor, x.column(j), j, k);
    }
  }
  const double power = (model.variant ? -model.degrees : model.degrees) - (k + 1);
  return when(unusable, not_a_number<Real>())
      .when(outside || !is_finite(trace + log_determinant), -infinity<Real>())
      .otherwise(model.constant + Real(0.5) * (power * log_determinant - trace));
}

// Bartlett's decomposition: for a lower triangular A with normals below a diagonal of chi draws on
// df, df - 1, ... degrees, A A' is a standard Wishart draw. With the diagonal reversed, A' A is. So
// the draw is B B', where B = L A, or for the inverse B A = L. The record has a spare column.
template <class Real>
GPUBAYES_FN void draw_wishart(const Model& model, Stream<Real>& stream, Record<Real> record) {
  const int k = model.k;
  const OwnMatrix<Real> b{record, k};
  const SharedFactor<Real> factor{model.shared, k};
  for (int j = k - 1; j >= 0; --j) {
    const Record<Real> a = b.column(model.variant ? k : j);
    a.set(j, draw_chi(stream, model.degrees - (model.variant ? k - 1 - j : j)));
    fill_normals(stream, a, j + 1, k);
    if (model.variant) {
      for (int i = j; i < k; ++i) {
        Real rest = factor(i, j);
        for (int m = j + 1; m <= i; ++m) rest = mul_add(-b(i, m), a[m], rest);
        b.column(j).set(i, rest / a[j]);
      }
    } else {
      multiply_lower(factor, a, j, k);
    }
  }
  // In this order, no entry of B is replaced before its last use.
  for (int j = k - 1; j >= 0; --j) {
    for (int i = k - 1; i >= j; --i) {
      const Real entry = row_product(b, i, j, j + 1);
      b.column(j).set(i, entry);
      b.column(i).set(j, entry);
    }
  }
}

}  // namespace gpubayes::multivariate
