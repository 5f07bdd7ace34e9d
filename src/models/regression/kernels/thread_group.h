// On the CPU, the thread group of rows.h is a pack that holds the four chains of one, two or four
// items, depending on the instruction set.
#pragma once

#include "device/cpu/pieces.h"
#include "models/regression/kernels/arguments.h"

namespace gpubayes::GPUBAYES_ISA_NAMESPACE {

struct InterleavedGroup {
  using Real = Pack<double>;
  static constexpr int kChains = regression::kChains, kWidth = Real::kWidth,
                       kItems = kWidth / kChains;
  // Four independent sums of two registers each hide the latency of a multiply-add.
  static constexpr int kUnroll = 4;

  // Loads a pack whose item i has its four values at address(i).
  template <class Address>
  GPUBAYES_FN static Real load_items(Address address) {
#if GPUBAYES_ISA == 2
    const auto two = [&](int i) {
      return _mm512_mask_broadcast_f64x4(
          _mm512_maskz_broadcast_f64x4(0x0f, _mm256_loadu_pd(address(i))), 0xf0,
          _mm256_loadu_pd(address(i + 1)));
    };
    return {two(0), two(2)};
#elif GPUBAYES_ISA == 1
    return {_mm256_loadu_pd(address(0)), _mm256_loadu_pd(address(1))};
#else
    return simd::load(address(0));
#endif
  }

  // Copies each item's value to its four chains.
  template <class T>
  GPUBAYES_FN static Real broadcast_items(const T* values) {
    const auto all = [&](int i) { return Real(values[i]).low; };
#if GPUBAYES_ISA == 2
    return {_mm512_mask_blend_pd(0xf0, all(0), all(1)), _mm512_mask_blend_pd(0xf0, all(2), all(3))};
#else
    return {all(0), all(kItems - 1)};
#endif
  }

  GPUBAYES_FN static Real chain_value(const double* per_chain) {
    return load_items([&](int /*item*/) { return per_chain; });
  }

  struct Cursor {
    int item, end;

    GPUBAYES_FN U64 lane() const { return static_cast<U64>(item) * kChains; }
    GPUBAYES_FN Real load(const double* interleaved) const {
      return simd::load(interleaved + lane());
    }
    GPUBAYES_FN void store(double* interleaved, Real value) const {
      simd::store(interleaved + lane(), value);
    }
    GPUBAYES_FN Real gather(const double* interleaved, const int* indices) const {
      return load_items([&](int i) { return interleaved + Index{indices[item + i]} * kChains; });
    }
    template <class T>
    GPUBAYES_FN Real broadcast(const T* values) const {
      return broadcast_items(values + item);
    }
    GPUBAYES_FN Real masked(Real value) const {
      static constexpr double kItemNumbers[] = {0, 1, 2, 3};
      return end - item >= kItems
                 ? value
                 : select(broadcast_items(kItemNumbers) < end - item, value, Real(0));
    }
    GPUBAYES_FN void update_mean(double* means, double rate, Real value) const {
      double lanes[kWidth];
      simd::store(lanes, value);
      for (int i = 0; i < kItems; ++i) {
        const double* per_chain = lanes + i * kChains;
        const double mean = (per_chain[0] + per_chain[1] + per_chain[2] + per_chain[3]) / kChains;
        means[item + i] = (1 - rate) * means[item + i] + rate * mean;
      }
    }
  };

  template <class Body>
  GPUBAYES_FN static void for_each_item(int begin, int end, Body body) {
    for (int item = begin; item < end; item += kItems) body(Cursor{item, end});
  }

  template <class Body>
  GPUBAYES_FN static void distribute(int count, Body body) {
    for (int i = 0; i < count; ++i) body(InterleavedGroup(), i);
  }

  // The processor's own prefetcher covers these reads.
  GPUBAYES_FN static void prefetch(const void* /*from*/, Index /*count*/) {}

  // This adds vectors of four chains. From sums of single lanes, gcc 13 would make a permutation
  // that it then miscompiles; see tools/choose-cpu.sh.
  GPUBAYES_FN static void store_sum(double* per_chain, Real value) {
#if GPUBAYES_ISA == 2
    const auto first = [&](__m512d two) { return _mm512_maskz_extractf64x4_pd(0xf, two, 0); };
    const auto second = [&](__m512d two) { return _mm512_maskz_extractf64x4_pd(0xf, two, 1); };
    _mm256_storeu_pd(per_chain,
                     first(value.low) + second(value.low) + first(value.high) + second(value.high));
#elif GPUBAYES_ISA == 1
    _mm256_storeu_pd(per_chain, value.low + value.high);
#else
    simd::store(per_chain, value);
#endif
  }
};

GPUBAYES_FN InterleavedGroup interleaved_group(ThreadGroup /*group*/) { return {}; }

}  // namespace gpubayes::GPUBAYES_ISA_NAMESPACE
