// This is the linear algebra for one level's effects u.
//
// Their prior precision is Q. Their log likelihood is roughly s (b'u - u'Hu / 2), where s is the
// likelihood's scale and H is its curvature. So their conditional precision is roughly
//   P = sH + Q = RR',
// where R is the lower Cholesky factor.
#pragma once

#include "gpubayes/linalg/cholesky.h"
#include "models/regression/kernels/arguments.h"

namespace gpubayes::regression {

// A Width selects a compiled variant. If `exact` is true, the width equals the capacity, and the
// arrays stay in registers.
template <int capacity, bool exact>
struct Width {
  static constexpr int kCapacity = capacity;
};

// One or two columns are by far the commonest. The variant for up to six spares middling terms the
// local memory of the widest.
template <class Body>
void with_width(int width, Body body) {
  if (width == 1) return body(Width<1, true>());
  if (width == 2) return body(Width<2, true>());
  if (width <= 6) return body(Width<6, false>());
  body(Width<kMaxWidth, false>());
}

template <class Group, class Cursor, int capacity, bool exact>
struct Level {
  using Real = typename Group::Real;
  struct Vector {
    Real values[capacity];
    GPUBAYES_FN Real& operator[](int i) { return values[i]; }
    GPUBAYES_FN const Real& operator[](int i) const { return values[i]; }
  };

  const LevelKernel& kernel;
  Cursor at;
  Real scale;
  CholeskyFactor<Real, Extent<capacity, exact>> factor;  // This is R.

  GPUBAYES_FN Level(const LevelKernel& levels, Cursor cursor)
      : kernel(levels),
        at(cursor),
        scale(Group::chain_value(kernel.parameters)),
        factor(extent(),
               [&](int i, int j) { return mul_add(scale, curvature(i, j), precision(i, j)); }) {}

  GPUBAYES_FN int width() const { return exact ? capacity : kernel.width; }
  GPUBAYES_FN Extent<capacity, exact> extent() const { return {width()}; }

  template <class Body>
  GPUBAYES_FN void each(Body body) const {
    extent().each(body);
  }
  template <class Entry>
  GPUBAYES_FN Vector make(Entry entry) const {
    Vector vector{};
    each([&](int i) { vector[i] = entry(i); });
    return vector;
  }
  template <class Term>
  GPUBAYES_FN Real sum(Term term) const {
    Real total(0);
    each([&](int i) { total = total + term(i); });
    return total;
  }
  GPUBAYES_FN Real dot(const Vector& a, const Vector& b) const {
    return sum([&](int i) { return a[i] * b[i]; });
  }

  GPUBAYES_FN Vector load(ChainVectors from) const {
    return make([&](int i) { return at.load(from[i]); });
  }
  GPUBAYES_FN void store(ChainVectors to, const Vector& vector) const {
    each([&](int i) { at.store(to[i], vector[i]); });
  }

  GPUBAYES_FN static int entry(int i, int j) { return i < j ? triangle(j) + i : triangle(i) + j; }
  GPUBAYES_FN Real curvature(int i, int j) const {
    return at.broadcast(kernel.curvature + Index{entry(i, j)} * kernel.slices.items);
  }
  GPUBAYES_FN Real precision(int i, int j) const {
    return Group::chain_value(kernel.parameters + (1 + entry(i, j)) * kChains);
  }
  GPUBAYES_FN Vector times_curvature(const Vector& v) const {
    return make([&](int i) { return sum([&](int j) { return curvature(i, j) * v[j]; }); });
  }
  GPUBAYES_FN Vector times_precision(const Vector& v) const {
    return make([&](int i) { return sum([&](int j) { return precision(i, j) * v[j]; }); });
  }

  // Returns the gradient of the log likelihood and log prior at u. The scores at u must just have
  // been summed by level.
  GPUBAYES_FN Vector gradient(const Vector& u) const {
    const Vector prior_term = times_precision(u);
    return make([&](int i) { return scale * at.load(kernel.level_sums[i]) - prior_term[i]; });
  }
};

}  // namespace gpubayes::regression
