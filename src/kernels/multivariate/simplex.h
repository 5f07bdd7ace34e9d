// The families over k categories: the Dirichlet, the multinomial and the categorical.
#pragma once

#include "gpubayes/random/counts.h"
#include "gpubayes/random/gamma.h"
#include "kernels/multivariate/record.h"

namespace gpubayes::multivariate {

template <class Real>
GPUBAYES_FN Real dirichlet_log_density(const Model& model, Record<Real> x) {
  const bool shared = model.shared != nullptr;
  Real sum = Real(model.constant), total = Real(0), total_alpha = Real(0);
  MaskOf<Real> missing(false);
  for (int j = 0; j < model.k; ++j) {
    const Real alpha = shared ? Real(model.shared[j]) : x[Index{model.k} + j];
    sum = sum + select(alpha == 1 && x[j] >= 0, Real(0), (alpha - 1) * log(x[j]));
    if (!shared) sum = sum - log_gamma(alpha);
    total = total + x[j];
    total_alpha = total_alpha + alpha;
    missing = missing || is_nan(x[j]);
  }
  if (!shared) sum = sum + log_gamma(total_alpha);
  // The sum is NaN at a negative share, and where a zero of the density meets a pole.
  return when(missing, not_a_number<Real>())
      .when(is_nan(sum) || !(abs(total - 1) <= Real(0x1p-26)), -infinity<Real>())
      .otherwise(sum);
}

// Gamma draws over their sum. Their shrinking factors, kept in k spare slots, are taken relative to
// the largest, so that the draws cannot all underflow.
template <class Real>
GPUBAYES_FN void draw_dirichlet(const Model& model, Stream<Real>& stream, Record<Real> x) {
  const Record<Real> log_shrink = x.from(model.k);
  Real largest = -infinity<Real>(), total = Real(0);
  for (int j = 0; j < model.k; ++j) {
    const GammaDraw<Real> draw =
        draw_gamma(stream, model.shared != nullptr ? Real(model.shared[j]) : x[j]);
    x.set(j, draw.size);
    log_shrink.set(j, draw.log_shrink);
    largest = max(largest, draw.log_shrink);
  }
  for (int j = 0; j < model.k; ++j) {
    const Real value = GammaDraw<Real>{x[j], log_shrink[j] - largest}.value();
    x.set(j, value);
    total = total + value;
  }
  for (int j = 0; j < model.k; ++j) x.set(j, x[j] / total);
}

template <class Real>
GPUBAYES_OUTLINE Real log_poisson(Real count, Real mean) {
  return select(count == 0, -mean, poisson_term(count, mean).log_value());
}

// Independent Poisson counts, given their total.
template <class Real>
GPUBAYES_FN Real multinomial_log_density(const Model& model, Record<Real> x) {
  Real size = Real(0), sum = Real(0);
  MaskOf<Real> negative(false);
  for (int j = 0; j < model.k; ++j) {
    const Real whole = floor(x[j]);
    x.set(j, select(x[j] - whole < Real(0.5), whole, whole + 1));
    negative = negative || x[j] < 0;
    size = size + x[j];
  }
  for (int j = 0; j < model.k; ++j) sum = sum + log_poisson(x[j], size * model.shared[j]);
  return select(negative || !is_finite(size), not_a_number<Real>(),
                min(sum - log_poisson(size, size), Real(0)));
}

// Each count is binomial, given those before it.
template <class Real>
GPUBAYES_FN void draw_multinomial(const Model& model, Stream<Real>& stream, Record<Real> x) {
  Real left = Real(model.degrees);
  for (int j = 0; j < model.k; ++j) {
    const double share = model.shared[j];
    Real count = share == 1 ? left : Real(0);
    if (share > 0 && share < 1 && any(left > 0)) count = draw_binomial(stream, left, Real(share));
    x.set(j, count);
    left = left - count;
  }
}

// The first category, from 1, whose cumulative weight reaches a uniform share of the total. That
// share is above 0 and at most the total, so the category's weight is not 0.
template <class Real>
GPUBAYES_FN Real draw_category(const Model& model, Real uniform, Record<Real> weights) {
  const Real least = model.logged ? -infinity<Real>() : Real(0);
  Real largest = least, total = Real(0), category = Real(1);
  MaskOf<Real> unusable(false);
  for (int j = 0; j < model.k; ++j) {
    largest = max(largest, weights[j]);
    unusable = unusable || !(weights[j] >= least);
  }
  for (int j = 0; j < model.k; ++j) {
    total = total + (model.logged ? exp(weights[j] - largest) : weights[j] / largest);
    weights.set(j, total);
  }
  const Real target = uniform * total;
  for (int j = 0; j < model.k; ++j) category = select(weights[j] < target, category + 1, category);
  return select(unusable || is_nan(total), not_a_number<Real>(), category);
}

// The same for shared weights, by the guide table of Chen and Asau (1974): entry g counts the
// cumulative weights below g / cells. Bisection between two entries then takes about one step.
template <class Real>
GPUBAYES_FN Real draw_shared_category(const Model& model, Real uniform) {
  const double* guide = model.shared + model.k;
  double lanes[Lanes<Real>::width];
  Lanes<Real>::store(lanes, uniform);
  for (double& lane : lanes) {
    const int cell = static_cast<int>(lane * model.degrees);
    int low = static_cast<int>(guide[cell]), high = static_cast<int>(guide[cell + 1]);
    while (low < high) {
      const int middle = low + (high - low) / 2;
      const bool beyond = model.shared[middle] < lane;
      low = beyond ? middle + 1 : low;
      high = beyond ? high : middle;
    }
    lane = low + 1;
  }
  return Lanes<Real>::load(lanes);
}

}  // namespace gpubayes::multivariate
