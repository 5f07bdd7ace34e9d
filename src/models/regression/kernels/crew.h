// A pack as the crew of models/regression/kernels/rows.h: the four chains of one, two or four
// items.
#pragma once

#include "device/cpu/pieces.h"
#include "models/regression/kernels/tasks.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

struct Crew {
  using Real = Pack<double>;
  static constexpr int kChains = glm::kChains, kWidth = Real::kWidth, kItems = kWidth / kChains;
  static constexpr int kUnroll = 4;

  // quad(i) points to the values of the pack's item i.
  template <class Quad>
  GPUBAYES_FN static Real join(Quad quad) {
#if GPUBAYES_ISA == 2
    const auto two = [&](int i) {
      return _mm512_mask_broadcast_f64x4(
          _mm512_maskz_broadcast_f64x4(0x0f, _mm256_loadu_pd(quad(i))), 0xf0,
          _mm256_loadu_pd(quad(i + 1)));
    };
    return {two(0), two(2)};
#elif GPUBAYES_ISA == 1
    return {_mm256_loadu_pd(quad(0)), _mm256_loadu_pd(quad(1))};
#else
    return simd::load(quad(0));
#endif
  }

  template <class T>
  GPUBAYES_FN static Real spread(const T* values) {
    const auto all = [&](int i) { return Real(values[i]).low; };
#if GPUBAYES_ISA == 2
    return {_mm512_mask_blend_pd(0xf0, all(0), all(1)), _mm512_mask_blend_pd(0xf0, all(2), all(3))};
#else
    return {all(0), all(kItems - 1)};
#endif
  }

  GPUBAYES_FN static Real chain(const double* quad) {
    return join([&](int /*item*/) { return quad; });
  }

  struct At {
    int item, end;

    GPUBAYES_FN U64 lane() const { return static_cast<U64>(item) * kChains; }
    GPUBAYES_FN Real load(const double* quads) const { return simd::load(quads + lane()); }
    GPUBAYES_FN void store(double* quads, Real value) const { simd::store(quads + lane(), value); }
    GPUBAYES_FN Real gather(const double* quads, const int* indices) const {
      return join([&](int i) { return quads + Index{indices[item + i]} * kChains; });
    }
    template <class T>
    GPUBAYES_FN Real shared(const T* values) const {
      return spread(values + item);
    }
    GPUBAYES_FN Real inside(Real value) const {
      static constexpr double kSteps[] = {0, 1, 2, 3};
      return end - item >= kItems ? value : select(spread(kSteps) < end - item, value, Real(0));
    }
    GPUBAYES_FN void pool(double* means, double rate, Real value) const {
      double lanes[kWidth];
      simd::store(lanes, value);
      for (int i = 0; i < kItems; ++i) {
        const double* quad = lanes + i * kChains;
        const double mean = (quad[0] + quad[1] + quad[2] + quad[3]) / kChains;
        means[item + i] = (1 - rate) * means[item + i] + rate * mean;
      }
    }
  };

  template <class Body>
  GPUBAYES_FN static void each(int begin, int end, Body body) {
    for (int item = begin; item < end; item += kItems) body(At{item, end});
  }

  template <class Body>
  GPUBAYES_FN static void split(int count, Body body) {
    for (int i = 0; i < count; ++i) body(Crew(), i);
  }

  // The processor foresees these reads itself.
  GPUBAYES_FN static void prefetch(const void* /*from*/, Index /*count*/) {}

  // This adds whole quads. From sums of single lanes, gcc 13 would make a permutation that it then
  // miscompiles; see configure.
  GPUBAYES_FN static void total(double* quad, Real value) {
#if GPUBAYES_ISA == 2
    const auto first = [&](__m512d two) { return _mm512_maskz_extractf64x4_pd(0xf, two, 0); };
    const auto second = [&](__m512d two) { return _mm512_maskz_extractf64x4_pd(0xf, two, 1); };
    _mm256_storeu_pd(quad,
                     first(value.low) + second(value.low) + first(value.high) + second(value.high));
#elif GPUBAYES_ISA == 1
    _mm256_storeu_pd(quad, value.low + value.high);
#else
    simd::store(quad, value);
#endif
  }
};

GPUBAYES_FN Crew crew_of(ThreadGroup /*group*/) { return {}; }

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
