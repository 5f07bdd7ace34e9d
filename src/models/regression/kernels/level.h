// The small algebra of one level's effects u.
//
// Their prior precision is Q, and their likelihood is roughly s (b'u - u'Hu / 2), where s is the
// family's scale. So their conditional precision is roughly P = sH + Q = RR', with R lower.
#pragma once

#include "models/regression/kernels/tasks.h"

namespace gpubayes::glm {

// If `exact`, the width is the capacity, and the arrays stay in registers.
template <int capacity, bool exact>
struct Width {
  static constexpr int kCapacity = capacity;
};

template <class Body>
void with_width(int width, Body body) {
  if (width == 1) return body(Width<1, true>());
  if (width == 2) return body(Width<2, true>());
  if (width <= 6) return body(Width<6, false>());
  body(Width<kMaxWidth, false>());
}

template <class Crew, class At, int capacity, bool exact>
struct Level {
  using Real = typename Crew::Real;
  struct Vector {
    Real values[capacity];
    GPUBAYES_FN Real& operator[](int i) { return values[i]; }
    GPUBAYES_FN const Real& operator[](int i) const { return values[i]; }
  };

  const Levels& task;
  At at;
  Real scale;
  Real root[triangle(capacity)];  // R row by row, with the reciprocals of its diagonal

  GPUBAYES_FN Level(const Levels& levels, At place)
      : task(levels), at(place), scale(Crew::chain(task.parameters)), root{} {
    each([&](int i) {
      below(i + 1, [&](int j) {
        Real sum = mul_add(scale, curvature(i, j), precision(i, j));
        below(j, [&](int k) { sum = mul_add(-root[triangle(i) + k], root[triangle(j) + k], sum); });
        root[triangle(i) + j] = j == i ? 1 / sqrt(sum) : sum * root[triangle(j) + j];
      });
    });
  }

  GPUBAYES_FN int width() const { return exact ? capacity : task.width; }

  template <class Body>
  GPUBAYES_FN static void below(int end, Body body) {
    Extent<capacity, exact>{end}.below(end, body);
  }
  template <class Body>
  GPUBAYES_FN void each(Body body) const {
    below(width(), body);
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

  GPUBAYES_FN Vector load(Quads from) const {
    return make([&](int i) { return at.load(from[i]); });
  }
  GPUBAYES_FN void store(Quads to, const Vector& vector) const {
    each([&](int i) { at.store(to[i], vector[i]); });
  }

  GPUBAYES_FN static int entry(int i, int j) { return i < j ? triangle(j) + i : triangle(i) + j; }
  GPUBAYES_FN Real curvature(int i, int j) const {
    return at.shared(task.curvature + Index{entry(i, j)} * task.slices.items);
  }
  GPUBAYES_FN Real precision(int i, int j) const {
    return Crew::chain(task.parameters + (1 + entry(i, j)) * kChains);
  }
  GPUBAYES_FN Vector times_curvature(const Vector& v) const {
    return make([&](int i) { return sum([&](int j) { return curvature(i, j) * v[j]; }); });
  }
  GPUBAYES_FN Vector times_precision(const Vector& v) const {
    return make([&](int i) { return sum([&](int j) { return precision(i, j) * v[j]; }); });
  }

  // R^-1 v
  GPUBAYES_FN Vector whiten(Vector v) const {
    each([&](int i) {
      below(i, [&](int k) { v[i] = mul_add(-root[triangle(i) + k], v[k], v[i]); });
      v[i] = v[i] * root[triangle(i) + i];
    });
    return v;
  }
  // R'^-1 v
  GPUBAYES_FN Vector colour(Vector v) const {
    each([&](int back) {
      const int i = width() - 1 - back;
      v[i] = v[i] * root[triangle(i) + i];
      below(i, [&](int k) { v[k] = mul_add(-root[triangle(i) + k], v[i], v[k]); });
    });
    return v;
  }

  // The slope of the log likelihood and log prior at u, whose rows have just been summed.
  GPUBAYES_FN Vector gradient(const Vector& u) const {
    const Vector pull = times_precision(u);
    return make([&](int i) { return scale * at.load(task.level_sums[i]) - pull[i]; });
  }
};

}  // namespace gpubayes::glm
