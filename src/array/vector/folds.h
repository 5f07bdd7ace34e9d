// Sums, products and ranges. Each keeps a pair of numbers, to which it can add a value or merge
// another pair, so reductions and running totals may group the values as they like.
#pragma once

#include <math.h>

#include "expr/values.h"
#include "gpubayes/math/extended.h"

namespace gpubayes::vec {

// The state of a fold over the values that are not missing, and the counts of the rest.
template <class Real>
struct Accumulator {
  Pair<Real> state;
  Real missing, na;
};

enum class Fold { kSum, kSquares, kExp, kProduct, kRange };

// Sums are of terms in (x - shift) scale.
struct Folding {
  Fold fold;
  double shift = 0, scale = 1;

  GPUBAYES_FN bool is_plain() const { return shift == 0 && scale == 1; }
};

// A compensated sum keeps the rounded sum, and the sum of the rounding errors.
template <Fold term>
struct Sum {
  double shift, scale;

  template <class Real>
  GPUBAYES_FN static Pair<Real> start() {
    return {Real(0), Real(0)};
  }
  template <class Real>
  GPUBAYES_FN Pair<Real> add(Pair<Real> sum, Real x) const {
    Real y = (x - shift) * scale;
    if constexpr (term == Fold::kSquares) y = y * y;
    if constexpr (term == Fold::kExp) y = exp(y);
    const Extended<Real> total = Extended<Real>{sum.first, sum.second} + y;
    return {total.high, total.low};
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> merge(Pair<Real> a, Pair<Real> b) {
    const auto total = Extended<Real>{a.first, a.second} + Extended<Real>{b.first, b.second};
    return {total.high, total.low};
  }
  GPUBAYES_FN static Pair<double> result(Pair<double> sum) {
    return {Extended<double>{sum.first, sum.second}.value(), 0};
  }
};

// A product keeps a number near 1 and a power of two, so that nothing overflows on the way.
struct Product {
  template <class Real>
  GPUBAYES_FN static Pair<Real> start() {
    return {Real(1), Real(0)};
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> split(Real x) {
    const MaskOf<Real> ordinary = is_finite(x) && x != 0;
    const Pair<Real> parts = split_binary(select(ordinary, abs(x), Real(1)));
    return {select(ordinary, select(x < 0, -parts.first, parts.first), x), parts.second};
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> add(Pair<Real> product, Real x) {
    return merge(product, split(x));
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> merge(Pair<Real> a, Pair<Real> b) {
    const Pair<Real> parts = split(a.first * b.first);
    return {parts.first, parts.second + a.second + b.second};
  }
  GPUBAYES_FN static Pair<double> result(Pair<double> product) {
    return {::ldexp(product.first, static_cast<int>(max(min(product.second, 4e3), -4e3))), 0};
  }
};

struct Extremes {
  template <class Real>
  GPUBAYES_FN static Pair<Real> start() {
    return {infinity<Real>(), -infinity<Real>()};
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> add(Pair<Real> range, Real x) {
    return merge(range, {x, x});
  }
  template <class Real>
  GPUBAYES_FN static Pair<Real> merge(Pair<Real> a, Pair<Real> b) {
    return {min(a.first, b.first), max(a.second, b.second)};
  }
  GPUBAYES_FN static Pair<double> result(Pair<double> range) { return range; }
};

template <Fold kind>
GPUBAYES_FN auto make_fold([[maybe_unused]] Folding folding) {
  if constexpr (kind == Fold::kProduct) {
    return Product();
  } else if constexpr (kind == Fold::kRange) {
    return Extremes();
  } else {
    return Sum<kind>{folding.shift, folding.scale};
  }
}

// Calls body with the fold, which must be one that has a running form.
template <class Body>
auto with_running_fold(Folding folding, Body body) {
  if (folding.fold == Fold::kProduct) return body(make_fold<Fold::kProduct>(folding));
  if (folding.fold == Fold::kRange) return body(make_fold<Fold::kRange>(folding));
  return body(make_fold<Fold::kSum>(folding));
}

template <class Body>
auto with_fold(Folding folding, Body body) {
  if (folding.fold == Fold::kSquares) return body(make_fold<Fold::kSquares>(folding));
  if (folding.fold == Fold::kExp) return body(make_fold<Fold::kExp>(folding));
  return with_running_fold(folding, body);
}

template <class F, class Real = double>
GPUBAYES_FN Accumulator<Real> empty_accumulator() {
  return {F::template start<Real>(), Real(0), Real(0)};
}

template <class F, class Real>
GPUBAYES_FN void absorb(const F& fold, Accumulator<Real>& accumulator, Real x) {
  Pair<Real> next = fold.add(accumulator.state, x);
  const MaskOf<Real> missing = is_nan(x);
  if (any(missing)) {
    next = {select(missing, accumulator.state.first, next.first),
            select(missing, accumulator.state.second, next.second)};
    accumulator.missing = accumulator.missing + select(missing, Real(1), Real(0));
    accumulator.na = accumulator.na + select(is_na(x), Real(1), Real(0));
  }
  accumulator.state = next;
}

// A GPU thread would otherwise run the instructions for a missing value every time.
template <class F>
GPUBAYES_FN void absorb(const F& fold, Accumulator<double>& accumulator, double x) {
  if (__builtin_expect(!is_nan(x), 1)) {
    accumulator.state = fold.add(accumulator.state, x);
  } else {
    accumulator.missing += 1;
    if (is_na(x)) accumulator.na += 1;
  }
}

template <class F>
struct Merge {
  GPUBAYES_FN Accumulator<double> operator()(const Accumulator<double>& a,
                                             const Accumulator<double>& b) const {
    return {F::merge(a.state, b.state), a.missing + b.missing, a.na + b.na};
  }
};

// As in R, all that follows a missing value is missing.
template <class F>
GPUBAYES_FN double running_value(const Accumulator<double>& accumulator, bool second) {
  if (accumulator.missing > 0)
    return accumulator.na > 0 ? not_available<double>() : not_a_number<double>();
  const Pair<double> result = F::result(accumulator.state);
  return second ? result.second : result.first;
}

}  // namespace gpubayes::vec
