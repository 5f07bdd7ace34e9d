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
  // A register holds a run of this many columns.
  static constexpr int kRun = kWidth / 2;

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

  // Copies each item's value(i) to its four chains.
  template <class Value>
  GPUBAYES_FN static Real broadcast_items(Value value) {
    const auto all = [&](int i) { return Real(value(i)).low; };
#if GPUBAYES_ISA == 2
    return {_mm512_mask_blend_pd(0xf0, all(0), all(1)), _mm512_mask_blend_pd(0xf0, all(2), all(3))};
#else
    return {all(0), all(kItems - 1)};
#endif
  }

  GPUBAYES_FN static Real chain_value(const double* per_chain) {
    return load_items([&](int /*item*/) { return per_chain; });
  }

  struct Rows {
    Index rows[kItems];

    GPUBAYES_FN Real gather(const double* interleaved, const int* indices) const {
      return load_items([&](int i) { return interleaved + Index{indices[rows[i]]} * kChains; });
    }
    // With several `columns`, the values are one column of a matrix that is stored row by row.
    template <class T>
    GPUBAYES_FN Real broadcast(const T* values, int columns = 1) const {
      return broadcast_items([&](int i) { return values[rows[i] * columns]; });
    }
  };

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
      return broadcast_items([&](int i) { return values[item + i]; });
    }
    GPUBAYES_FN Real masked(Real value) const {
      const Real numbers = broadcast_items([](int i) { return static_cast<double>(i); });
      return end - item >= kItems ? value : select(numbers < end - item, value, Real(0));
    }
    GPUBAYES_FN Rows rows(regression::RowList list) const {
      Rows result;
      repeat<kItems>([&](int i) { result.rows[i] = list[item + i]; });
      return result;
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

  template <int count, class Body>
  GPUBAYES_FN static void with_scratch(Body body) {
    alignas(Real) double memory[count];
    body(memory);
  }

  template <class T>
  GPUBAYES_FN static void prefetch(const T* from, int count) {
    constexpr int kLine = 64 / sizeof(T), kSecondCache = 2;
    for (int i = 0; i < count; i += kLine) __builtin_prefetch(from + i, 0, kSecondCache);
    __builtin_prefetch(from + count - 1, 0, kSecondCache);
  }
  // The processor's own prefetcher covers consecutive rows.
  template <class T>
  GPUBAYES_FN static void prefetch_rows(const T* matrix, int columns, regression::RowList list) {
    constexpr int kMaxColumns = 2048 / sizeof(T);  // A wider slice would not stay in the cache.
    if (list.rows == nullptr || columns == 0 || columns > kMaxColumns) return;
    for (int i = 0; i < list.count; ++i) prefetch(matrix + Index{list[i]} * columns, columns);
  }

  template <class T>
  GPUBAYES_FN static Real row_product(const T* matrix, int columns, const double* vector, Rows at) {
    const auto add = [&](Real& sum, int j) {
      sum = mul_add(at.broadcast(matrix + j, columns), chain_value(vector + j * kChains), sum);
    };
    Real total(0);
    int j = 0;
    if (columns >= 2 * kUnroll) {
      Real sums[kUnroll] = {};
      for (; j + kUnroll <= columns; j += kUnroll) {
        repeat<kUnroll>([&](int k) { add(sums[k], j + k); });
      }
      repeat<kUnroll>([&](int k) { total = total + sums[k]; });
    }
    for (; j < columns; ++j) add(total, j);
    return total;
  }

  template <class T>
  GPUBAYES_FN static Register<double> load_run(const T* values) {
    // NOLINTNEXTLINE(modernize-use-using): gcc ignores the attribute on an alias
    typedef T Stored __attribute__((vector_size(kRun * sizeof(T))));
    Stored stored;
    __builtin_memcpy(&stored, values, sizeof(stored));
    return __builtin_convertvector(stored, Register<double>);
  }

  // With many columns, the lanes hold a run of them, and each chain has its own sums. The last run
  // may reach into the next row, where the vector is 0.
  template <class T>
  GPUBAYES_FN static void row_products(const T* matrix, int columns, regression::RowList list,
                                       const double* vector, double* products) {
    // Fewer columns do not repay adding up the lanes. A chunk of them stays in the first cache.
    constexpr int kMinColumns = 16, kChunk = 512;
    // The processor's own prefetcher does not look far enough ahead, or across scattered rows.
    constexpr int kRowsAhead = 6;
    for_each_item(0, list.count, [&](Cursor at) GPUBAYES_INLINE {
      at.store(products, columns < kMinColumns ? row_product(matrix, columns, vector, at.rows(list))
                                               : Real(0));
    });
    for (int first = 0; columns >= kMinColumns && first < columns; first += kChunk) {
      const int count = min(kChunk, columns - first), runs = (count + kRun - 1) / kRun;
      Register<double> by_chain[kChunk / kRun][kChains];
      for (int j = 0; j < runs * kRun; ++j) {
        repeat<kChains>([&](int chain) {
          by_chain[j / kRun][chain][j % kRun] =
              j < count ? vector[(first + j) * kChains + chain] : 0;
        });
      }
      for (int i = 0; i < list.count; ++i) {
        const T* row = matrix + Index{list[i]} * columns + first;
        const T* later =
            matrix + Index{list[min(i + kRowsAhead, list.count - 1)]} * columns + first;
        Register<double> sums[kChains] = {};
        for (int run = 0; run < runs; ++run) {
          __builtin_prefetch(later + run * kRun);
          const Register<double> values = load_run(row + run * kRun);
          repeat<kChains>([&](int chain) {
            sums[chain] = instruction::fuse(values, by_chain[run][chain], sums[chain]);
          });
        }
        repeat<kChains>([&](int chain) {
          double sum = 0;
          repeat<kRun>([&](int k) { sum += sums[chain][k]; });
          products[i * kChains + chain] += sum;
        });
      }
    }
  }

  // The lanes hold a run of columns here, and each chain has its own sums. The last run may reach
  // into the next row.
  template <class T>
  GPUBAYES_FN static void column_products(const T* matrix, int columns, regression::RowList list,
                                          regression::ChainVectors vectors, int parts,
                                          regression::ChainVectors sums) {
    for (int first = 0; first < columns; first += kRun) {
      Register<double> totals[2][kChains] = {};
      for (int part = 0; part < parts; ++part) {
        const T* run = matrix + part * vectors.items * columns + first;
        for (int pair = 0; pair < list.count; pair += 2) {
          repeat<2>([&](int i) {
            const Register<double> values = load_run(run + Index{list[pair + i]} * columns);
            repeat<kChains>([&](int chain) {
              totals[i][chain] = instruction::fuse(Real(vectors.at(part, pair + i)[chain]).low,
                                                   values, totals[i][chain]);
            });
          });
        }
      }
      repeat<kChains>([&](int chain) {
        const Register<double> total = totals[0][chain] + totals[1][chain];
        for (int k = 0; k < min(kRun, columns - first); ++k) sums[first + k][chain] = total[k];
      });
    }
  }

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
