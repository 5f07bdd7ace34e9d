// One CPU thread does the sums and the matrix algebra of a chain group, a chain in each lane.
// Include this after device/kernels_begin.h.
#pragma once

#include "expr/interpreter.h"
#include "expr/matrices.h"
#include "gpubayes/linalg/extent.h"
#include "gpubayes/math/elementary.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE::chains {

// This holds one element for each chain of a group.
// NOLINTNEXTLINE(modernize-use-using): gcc ignores the attributes on an alias
typedef double PerChain
    __attribute__((vector_size(expr::kInterpretedChains * sizeof(double)), aligned(8), may_alias));

// Four sums run side by side, since each addition waits for the last.
template <class Add>
GPUBAYES_FN void sum_terms(int begin, int end, PerChain& total, Add add) {
  PerChain sums[4] = {};
  for (; begin + 4 <= end; begin += 4) repeat<4>([&](int k) { add(sums[k], begin + k); });
  for (; begin < end; ++begin) add(sums[0], begin);
  total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// This is the Real of matrices.h. A bare vector may not be returned without AVX.
struct __attribute__((may_alias)) Entry {
  PerChain chains;
};

#define GPUBAYES_ENTRY_OPERATOR(op) \
  GPUBAYES_FN Entry operator op(const Entry& a, const Entry& b) { return {a.chains op b.chains}; }
GPUBAYES_ENTRY_OPERATOR(+)
GPUBAYES_ENTRY_OPERATOR(-)
GPUBAYES_ENTRY_OPERATOR(*)
GPUBAYES_ENTRY_OPERATOR(/)
#undef GPUBAYES_ENTRY_OPERATOR

struct ThreadTeam {
  static constexpr bool kHasManyThreads = false;

  template <class Function>
  GPUBAYES_FN static Entry each_chain(const Entry& x, Function function) {
    return {PerChain{function(x.chains[0]), function(x.chains[1]), function(x.chains[2]),
                     function(x.chains[3])}};
  }

  GPUBAYES_FN static Entry constant(double value) { return {value - PerChain{}}; }
  GPUBAYES_FN static Entry sqrt(const Entry& x) {
    return each_chain(x, [](double own) { return gpubayes::sqrt(own); });
  }
  GPUBAYES_FN static Entry log(const Entry& x) {
    return each_chain(x, [](double own) { return gpubayes::log(own); });
  }
  GPUBAYES_FN static Entry abs(const Entry& x) { return {x.chains < 0 ? -x.chains : x.chains}; }
  GPUBAYES_FN static Entry if_equal(const Entry& a, const Entry& b, const Entry& yes,
                                    const Entry& no) {
    return {a.chains == b.chains ? yes.chains : no.chains};
  }
  GPUBAYES_FN static Entry if_greater(const Entry& a, const Entry& b, const Entry& yes,
                                      const Entry& no) {
    return {a.chains > b.chains ? yes.chains : no.chains};
  }

  // A few columns share each element of the vector.
  template <class View, class Vector, class Finish>
  GPUBAYES_FN static void each_dot(expr::Range columns, expr::Range terms, View matrix,
                                   Vector vector, Finish finish) {
    constexpr int kTogether = 6;
    int first = columns.begin;
    for (; first + kTogether <= columns.end; first += kTogether) {
      PerChain sums[kTogether] = {};
      for (int k = terms.begin; k < terms.end; ++k) {
        const Entry factor = vector(k);
        repeat<kTogether>([&](int c) { sums[c] += matrix(k, first + c).chains * factor.chains; });
      }
      repeat<kTogether>([&](int c) { finish(first + c, Entry{sums[c]}); });
    }
    for (; first < columns.end; ++first) {
      Entry total{};
      sum_terms(terms.begin, terms.end, total.chains,
                [&](PerChain& sum, int k) { sum += matrix(k, first).chains * vector(k).chains; });
      finish(first, total);
    }
  }
  template <class Body>
  GPUBAYES_FN static void each(int begin, int end, Body body) {
    for (int i = begin; i < end; ++i) body(i);
  }
  template <class Body>
  GPUBAYES_FN static void each(int begin, int end, int columns, Body body) {
    for (int c = 0; c < columns; ++c) {
      for (int i = begin; i < end; ++i) body(i, c);
    }
  }
};

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE::chains
