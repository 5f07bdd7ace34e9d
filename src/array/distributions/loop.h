// The elementwise loop that both back ends run.
#pragma once

#include <utility>

#include "array/distributions/kernel.h"
#include "gpubayes/dist/counts.h"
#include "gpubayes/random/stream.h"

namespace gpubayes {

template <template <class> class Family, Operation operation, class Real>
class Map {
 public:
  using Block = MapBlock<ScalarOf<Real>>;

  // Computes the elements start, start + stride, ... Returns whether the host should look at them:
  // one is NaN, or is the probability of a count that is not whole.
  GPUBAYES_FN static bool run(const Block& block, int start, int stride) {
    bool varying = false;
    for (int a = kPoints; a < kPoints + kParameters; ++a) {
      varying = varying || block.columns[a] != nullptr;
    }
    if constexpr (operation == Operation::kDraw && (Family<Real>::traits.flags & kPaired) != 0) {
      return varying ? draw_pairs<true>(block, start, stride)
                     : draw_pairs<false>(block, start, stride);
    } else {
      return evaluate_all(block, start, stride, varying);
    }
  }

 private:
  static constexpr int kPoints = operation == Operation::kDraw ? 0 : 1;
  static constexpr int kParameters = Family<Real>::traits.parameters;
  using Parameters = std::make_integer_sequence<int, kParameters>;

  struct Bound {
    Family<Real> family;
    MaskOf<Real> missing;
  };

  GPUBAYES_FN static Real argument(const Block& block, int a, int i) {
    return block.columns[a] != nullptr ? Lanes<Real>::load(block.columns[a] + i)
                                       : Real(block.scalars[a]);
  }

  template <class... Values>
  GPUBAYES_FN static Bound bind_values(Values... values) {
    return {Family<Real>(values...), (is_nan(values) || ...)};
  }

  template <int... a>
  GPUBAYES_FN static Bound bind(const Block& block, int i, std::integer_sequence<int, a...>) {
    return bind_values(argument(block, kPoints + a, i)...);
  }

  GPUBAYES_FN static Real evaluate(const Block& block, const Family<Real>& family, Real x, int i) {
    if constexpr (operation == Operation::kDensity) {
      return family.density(x, block.tail.logged);
    } else if constexpr (operation == Operation::kCdf) {
      return family.cdf(x, block.tail);
    } else if constexpr (operation == Operation::kQuantile) {
      return family.quantile(x, block.tail);
    } else {
      Stream<Real> stream(block.key, block.first + i);
      return family.draw(stream);
    }
  }

  // The outer loop runs once if the parameters are scalars, and the inner one once if they are not.
  // Either way the family is built no more often than it changes, and its code is compiled once.
  GPUBAYES_FN static bool evaluate_all(const Block& block, int i, int stride, bool varying) {
    if (i >= block.count) return false;
    bool flagged = false;
    Real next = kPoints == 0 ? Real(0) : argument(block, 0, i);
    // Loading one step ahead hides the GPU's memory latency.
    const int last_ahead = kPoints != 0 && block.columns[0] != nullptr ? block.count - stride : 0;
    while (i < block.count) {
      const Bound bound = bind(block, i, Parameters());
      const int end = varying ? i + 1 : block.count;
      for (; i < end; i += stride) {
        const Real x = next;
        if (i < last_ahead) next = Lanes<Real>::load(block.columns[0] + (i + stride));
#if defined(__CUDA_ARCH__)
        // A density can be so cheap that one step is not enough.
        if (operation == Operation::kDensity && i < last_ahead - 3 * stride) {
          asm volatile("prefetch.L2 [%0];" ::"l"(block.columns[0] + (i + 4 * stride)));
        }
#endif
        Real value = evaluate(block, bound.family, x, i);
        const MaskOf<Real> missing = bound.missing || is_nan(x);
        if (any(missing || is_nan(value))) {
          value = select(missing, not_a_number<Real>(), value);
          flagged = true;
        }
        if constexpr (operation == Operation::kDensity &&
                      (Family<Real>::traits.flags & kCounts) != 0) {
          flagged = flagged || any(is_fraction(x));
        }
        Lanes<Real>::store(block.result + i, value);
      }
    }
    return flagged;
  }

  // Here the loop counts subsequences, each of which serves two elements. These draws are so cheap
  // that testing for scalar parameters inside the loop would show.
  template <bool varying>
  GPUBAYES_FN static bool draw_pairs(const Block& block, int s, int stride) {
    constexpr int kHalf = kDrawGroup / 2;
    MaskOf<Real> flagged(false);
    int i = s + (s & -kHalf);
    if (i >= block.count) return false;
    Bound bound = bind(block, i, Parameters());
    const auto put = [&](int at, Real standard) __attribute__((always_inline)) {
      if constexpr (varying) bound = bind(block, at, Parameters());
      const Real value = bound.family.from_standard(standard);
      flagged = flagged || is_nan(value);
      Lanes<Real>::store(block.result + at, value);
    };
    for (; i < block.count; s += stride, i = s + (s & -kHalf)) {
      Stream<Real> stream(block.key, (block.first >> 1) + s);
      const Pair<Real> standard = Family<Real>::standard(stream);
      put(i, standard.first);
      if (i + kHalf < block.count) put(i + kHalf, standard.second);
    }
    return any(flagged);
  }
};

}  // namespace gpubayes
