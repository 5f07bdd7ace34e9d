// The families built on normal vectors: the normal, the t, the Wishart and its inverse.
#pragma once

#include "array/multivariate/record.h"
#include "gpubayes/linalg/cholesky.h"
#include "gpubayes/linalg/draws.h"

namespace gpubayes::multivariate {

// Shrinks the points that are `far`, to about one standard deviation, and returns the log of the
// factor.
template <class Real>
GPUBAYES_OUTLINE Real shrink_points(SharedFactor<Real> factor, Record<Real> x, MaskOf<Real> far) {
  Real log_size = Real(0);
  for (int i = 0; i < factor.k; ++i) log_size = max(log_size, log(abs(x[i])) - log(factor(i, i)));
  const Real root = select(far && is_finite(log_size), exp(Real(-0.5) * log_size), Real(1));
  for (int i = 0; i < factor.k; ++i) x.set(i, x[i] * root * root);
  return 2 * log(root);
}

template <class Real>
GPUBAYES_FN Real student_log_density(const Model& model, Record<Real> x) {
  const int k = model.k;
  const double df = model.degrees;
  const SharedFactor<Real> factor{model.shared, k};
  const double* centre = model.shared + Index{k} * k;
  MaskOf<Real> missing(false), far(false);
  // Halves cannot overflow in a difference, so `squares` is a quarter of the squared distance.
  for (int i = 0; i < k; ++i) {
    const Real half = mul_add(x[i], Real(0.5), Real(-0.5 * centre[i]));
    missing = missing || is_nan(half);
    far = far || abs(half) > 1e130 * factor(i, i);
    x.set(i, half);
  }
  const Real log_shrink = is_finite(df) && any(far) ? shrink_points(factor, x, far) : Real(0);
  const Real squares = solve_lower<Real>(factor, x, 0, k);
  Real fall = 2 * squares;
  if (is_finite(df)) {
    const Real ratio = 4 * squares / df;
    Real growth = log1p(ratio);
    far = far || !is_finite(ratio);
    if (any(far)) {
      const Real log_ratio = log(4 * squares) - log(Real(df)) - 2 * log_shrink;
      growth = select(far, max(log_ratio, Real(0)) + log1p(exp(-abs(log_ratio))), growth);
    }
    fall = 0.5 * (df + k) * growth;
  }
  return when(missing, not_a_number<Real>())
      .when(!is_finite(squares), -infinity<Real>())
      .otherwise(model.constant - fall);
}

template <class Real>
GPUBAYES_FN void draw_student(const Model& model, Stream<Real>& stream, Record<Real> x) {
  const int k = model.k;
  const double* centre = model.shared + Index{k} * k;
  fill_normals(stream, x, 0, k);
  multiply_lower<Real>(SharedFactor<Real>{model.shared, k}, x, 0, k);
  const bool normal = !is_finite(model.degrees);
  const GammaDraw<Real> chi =
      normal ? GammaDraw<Real>{Real(1), Real(0)} : draw_chi(stream, model.degrees);
  const double root_df = normal ? 1 : sqrt(model.degrees);
  const Real scale = root_df / chi.value();
  // With a tiny df the chi draw underflows. The result need not overflow, and 0 stays 0.
  const MaskOf<Real> deep = chi.log_shrink < -700;
  for (int i = 0; i < k; ++i) {
    const Real z = model.variant ? x[i] + centre[i] : x[i];
    Real value = z * scale;
    if (any(deep)) {
      const Real size = exp(log(abs(z)) + log(root_df / chi.size) - chi.log_shrink);
      value = when(!deep, value).when(z == 0, z).when(z < 0, -size).otherwise(size);
    }
    x.set(i, model.variant ? value : value + centre[i]);
  }
}

// With x = C C' and the scale L L', the exponent's trace is the sum of squares of M = L^-1 C, or
// for the inverse Wishart of M = C^-1 L. With r = M[j, j]^2 / df, the terms that grow with df are
// the sum of df (log(r) + 1 - r) / 2, which has no cancellation at the mode. The record has a spare
// column.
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

  const double df = model.degrees;
  Real log_ratios = Real(0), sum = Real(0);
  const auto add_pivot = [&](int j, Real pivot) {
    outside = outside || !(pivot > 0);
    const Real diagonal = factor(j, j);
    const Real square = model.variant ? diagonal * diagonal / pivot : pivot / (diagonal * diagonal);
    const Real r = square / df;
    Real log_r = log(r), term = df * (log_r - (r - 1));
    const MaskOf<Real> extreme = min(square, r) < Real(1e-290) || !is_finite(r);
    if (any(extreme && !outside)) {
      const Real log_square = (log(pivot) - 2 * log(diagonal)) * (model.variant ? -1.0 : 1.0);
      log_r = select(extreme, log_square - log(Real(df)), log_r);
      term = select(extreme, df * (log_r + 1) - square, term);
    }
    log_ratios = log_ratios + log_r;
    sum = sum + term;
  };
  // C overwrites x. Each entry of x is added after the products that are subtracted from it.
  cholesky(
      AnyExtent{k}, [](int /*i*/, int /*j*/) { return Real(0); }, x,
      [&](int i, int j, Real products) {
        const Real rest = x(i, j) + products;
        if (i == j) add_pivot(j, rest);
        x.column(j).set(i, i == j ? sqrt(rest) : rest / x(j, j));
      });
  for (int j = 0; j + 1 < k; ++j) {
    const Record<Real> column = model.variant ? spare : x.column(j);
    if (model.variant) {
      for (int i = j; i < k; ++i) spare.set(i, factor(i, j));
      solve_lower<Real>(x, spare, j, k);
    } else {
      solve_lower<Real>(factor, column, j, k);
    }
    for (int i = j + 1; i < k; ++i) sum = mul_add(-column[i], column[i], sum);
  }
  const double power = model.variant ? k + 1 : -(k + 1);
  return when(unusable, not_a_number<Real>())
      .when(outside || !is_finite(sum), -infinity<Real>())
      .otherwise(model.constant + Real(0.5) * (power * log_ratios + sum));
}

}  // namespace gpubayes::multivariate
