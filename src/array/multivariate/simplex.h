// The families over k categories: the Dirichlet, the multinomial and the categorical.
#pragma once

#include "array/multivariate/record.h"
#include "gpubayes/math/saddle_point.h"
#include "gpubayes/random/counts.h"
#include "gpubayes/random/gamma.h"

namespace gpubayes::multivariate {

// The log of the Poisson term for a count whose mean is weight times rate.
template <class Real>
GPUBAYES_OUTLINE Real log_poisson(Real count, Real weight, Extended<Real> rate) {
  const Pair<Real> peak = poisson_peak(count);
  const Extended<Real> fall = share_deviance(count, extended(weight), rate, extended(Real(0)));
  return (-fall + peak.second + log(peak.first)).value();
}

template <class Real>
GPUBAYES_FN Real concentration(const Model& model, Record<Real> x, int j) {
  return model.shared != nullptr ? Real(model.shared[j]) : x[Index{model.k} + j];
}

// The density at x / sum(x), as that of independent gamma variables given their total. Unlike the
// plain formula, it has no terms that grow with the concentrations and cancel.
template <class Real>
GPUBAYES_OUTLINE Real concentrated_log_density(const Model& model, Record<Real> x) {
  Extended<Real> total = extended(Real(0)), total_alpha = total;
  for (int j = 0; j < model.k; ++j) {
    total = total + x[j];
    total_alpha = total_alpha + concentration(model, x, j);
  }
  const Extended<Real> rate = total_alpha / total;
  const Real size = total_alpha.high;
  Real sum = -log_poisson(size, Real(1), extended(size)) - log(size);
  for (int j = 0; j < model.k; ++j) {
    const Real alpha = concentration(model, x, j);
    const Real term = log_poisson(alpha, x[j], rate) + log(alpha) - log(x[j] / total.high);
    // A share of 0 has a finite density only where alpha is 1.
    sum = sum + select(x[j] == 0, log(size), term);
  }
  return sum;
}

template <class Real>
GPUBAYES_FN Real dirichlet_log_density(const Model& model, Record<Real> x) {
  const bool shared = model.shared != nullptr;
  Real sum = Real(model.constant), total = Real(0), total_alpha = Real(0);
  MaskOf<Real> missing(false);
  for (int j = 0; j < model.k; ++j) {
    const Real alpha = concentration(model, x, j);
    sum = sum + select(alpha == 1 && x[j] >= 0, Real(0), (alpha - 1) * log(x[j]));
    if (!shared) sum = sum - log_gamma(alpha);
    total = total + x[j];
    total_alpha = total_alpha + alpha;
    missing = missing || is_nan(x[j]);
  }
  if (!shared) sum = sum + log_gamma(total_alpha);
  // Up to here the terms lose less than 1e-11, or are no larger than their sum.
  const MaskOf<Real> large = total_alpha > 1000 + 16.0 * model.k && is_finite(sum);
  if (any(large)) sum = select(large, concentrated_log_density(model, x), sum);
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

// Independent Poisson counts, given their total.
template <class Real>
GPUBAYES_FN Real multinomial_log_density(const Model& model, Record<Real> x) {
  Extended<Real> size = extended(Real(0)), total_weight = size;
  MaskOf<Real> negative(false);
  for (int j = 0; j < model.k; ++j) {
    const Real whole = floor(x[j]);
    x.set(j, select(x[j] - whole < Real(0.5), whole, whole + 1));
    negative = negative || x[j] < 0;
    size = size + x[j];
    total_weight = total_weight + Real(model.shared[j]);
  }
  const Extended<Real> rate = size / total_weight;
  Real sum = Real(0);
  for (int j = 0; j < model.k; ++j) sum = sum + log_poisson(x[j], Real(model.shared[j]), rate);
  return select(negative || !is_finite(size.high), not_a_number<Real>(),
                min(sum - log_poisson(size.high, Real(1), extended(size.high)), Real(0)));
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
