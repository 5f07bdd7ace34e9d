// Generated kernels of resident vectors call these functions. A block has one slice.
#pragma once

#include "array/vector/tiles.cuh"
#include "expr/operations.h"
#include "gpubayes.h"

namespace gpubayes::vec {

// These are the elements that a thread computes together, numbered from the vector's start.
template <int count>
struct Items : Share<count, kWarpThreads> {
  __device__ Index at(int k) const { return this->first + k * kWarpThreads; }

  // The results of items past the end are dropped.
  template <class Stored>
  __device__ __forceinline__ void read(const Leaf& leaf, Stored (&values)[count]) const {
    const Stored* const from = static_cast<const Stored*>(leaf.data) + this->first;
    repeat<count>([&](int k) { values[k] = 0; });
    this->each([&](int k, Index /*i*/) { values[k] = from[k * kWarpThreads]; });
    // Too few warps may fit to hide the wait for memory, so each asks for its next tile now.
    if (this->first + Slices::kStep + count * kWarpThreads < this->end) {
      const Stored* const next = from + Slices::kStep + threadIdx.x % kWarpThreads * (count - 1);
      asm volatile("prefetch.global.L2 [%0];" : : "l"(next));
    }
  }

  // Two neighbouring items are a pair of one group of draws.
  template <class Family, class Real>
  __device__ __forceinline__ void draw_pairs(const Leaf& leaf, Real (&values)[count]) const {
    repeat<count / 2>([&](int pair) {
      const Index lane = threadIdx.x % kWarpThreads,
                  group_start = leaf.offset + at(2 * pair) - lane;
      Stream<Real> stream(leaf.key, (group_start >> 1) + lane);
      const Pair<Real> standard = Family::standard(stream);
      values[2 * pair] = standard.first;
      values[2 * pair + 1] = standard.second;
    });
  }

  template <class Real, class Family>
  __device__ __forceinline__ Real draw(const Family& family, const Leaf& leaf, int k) const {
    Stream<Real> stream(leaf.key, leaf.offset + at(k));
    return family.draw(stream);
  }
};

template <int arity>
__device__ __forceinline__ double finish_value(MissingRule rule, double value,
                                               const double (&arguments)[arity], Flags& flags) {
  bool missing = false;
  repeat<arity>([&](int a) { missing = missing || is_nan(arguments[a]); });
  return rule.apply(missing ? not_a_number<double>() : value, arguments, arity, flags);
}

// This calls compute(items, values, flags), and then use(position in the pass, value) for each.
template <int count, class Compute, class Use>
__device__ __forceinline__ void each_value(const Pass& pass, Compute compute, Use use) {
  Flags raised = 0;
  each_share<count>(pass.slices, [&](const Share<count, kWarpThreads>& share) {
    double values[count];
    Flags flags[count] = {};
    compute(Items<count>{{pass.first + share.first, pass.first + share.end}}, values, flags);
    share.each([&](int k, Index i) {
      use(i, values[k]);
      raised |= flags[k];
    });
  });
  raise_flags(pass.found, raised);
}

template <int count, class Stored, class Compute>
__device__ __forceinline__ void store_slice(const Pass& pass, Compute compute) {
  auto* const to = static_cast<Stored*>(pass.result.data);
  each_value<count>(pass, compute, [&](Index i, double value) { narrow(value, to[i]); });
}

template <int count, Fold kind, class Compute>
__device__ __forceinline__ void fold_slice(const Pass& pass, Folding folding, Compute compute) {
  auto fold = make_fold<kind>(folding);
  Accumulator<double> accumulator = empty_accumulator<decltype(fold)>();
  each_value<count>(pass, compute,
                    [&](Index /*i*/, double value) { absorb(fold, accumulator, value); });
  merge_block<decltype(fold)>(accumulator, pass.accumulators + blockIdx.x);
}

}  // namespace gpubayes::vec
