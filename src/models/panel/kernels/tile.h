// A kernel's view of one tile, and the steps that several operations share.
#pragma once

#include "gpubayes/linalg/draws.h"
#include "models/panel/kernels/kernels.h"
#include "models/panel/kernels/vectors.h"

namespace gpubayes::panel {

// This is an array whose last index is the lane, seen from the lanes of one Real.
template <class Real, int lanes, class Element>
struct LaneArray {
  Element* first;

  GPUBAYES_FN Real operator[](int j) const { return Lanes<Real>::load(first + j * lanes); }
  GPUBAYES_FN void set(int j, Real value) const { Lanes<Real>::store(first + j * lanes, value); }
  GPUBAYES_FN void add(int j, Real value) const { set(j, (*this)[j] + value); }

  // Asks the CPU's cache for as much as `count` entries, which need not exist. It starts some way
  // past entry j, so that a pass through the array leaves the memory time to answer.
  template <int count>
  GPUBAYES_FN void prefetch([[maybe_unused]] int j) const {
#if !defined(__CUDA_ARCH__)
    constexpr int kLine = 64 / sizeof(Element), kLead = 64 * kLine;  // A cache line has 64 bytes.
    GPUBAYES_UNROLL
    for (int i = 0; i < count * lanes; i += kLine)
      __builtin_prefetch(first + j * lanes + kLead + i);
    // Without this, gcc finds that a lambda which only prefetches has no effect, and drops it.
    asm volatile("");
#endif
  }
};

// On the CPU, Real covers all of a tile's lanes and `lane` is 0. On the GPU it is one of them.
template <class RealType, int lanes>
struct TileView {
  using Real = RealType;
  using Scalar = ScalarOf<Real>;

  const Arguments<Scalar>& args;
  int index, lane;

  // Returns an entry of an array whose entries hold `size` values for each lane.
  template <class Value = Real, class Element>
  GPUBAYES_FN LaneArray<Value, lanes, Element> at(Element* array, Index entry, int size) const {
    return {array + entry * size * lanes + lane};
  }

  // These return the tile's entry in an array [chain][tile], and in one [chain][component][bin].
  GPUBAYES_FN Index state(int chain) const { return Index{chain} * args.tiles + index; }
  GPUBAYES_FN Index bin_of(int chain, int component) const {
    return (Index{chain} * args.components + component) * args.bins + args.tile_bins[index];
  }

  GPUBAYES_FN Real regressor(int l) const { return at(args.covariates, index, args.regressors)[l]; }
  GPUBAYES_FN MaskOf<Real> has_unit() const { return regressor(0) > 0; }
  GPUBAYES_FN MaskOf<Real> in_component(int chain, int component) const {
    return at(args.label, state(chain), 1)[0] == Real(component);
  }
  GPUBAYES_FN Stream<Real> stream(int chain, Index first_slot = 0) const {
    return {args.key, subsequence(chain, first_slot + Index{index} * lanes + lane), args.sweep};
  }
};

// The GPU inlines everything, which keeps a unit's vectors in registers. On the CPU they outnumber
// the registers anyway, so a long function is compiled once, with rolled loops, and then called.
using Rolled = Extent<kMaxOnStack, false>;
#if defined(__CUDACC__)
#define GPUBAYES_CPU_OUTLINE GPUBAYES_FN
template <class Size>
using RolledOnCpu = Size;
#else
#define GPUBAYES_CPU_OUTLINE GPUBAYES_FLATTEN __attribute__((noinline))
template <class Size>
using RolledOnCpu = Rolled;
#endif

template <class Size>
GPUBAYES_FN RolledOnCpu<Size> rolled_on_cpu(Size size) {
  return {size.size};
}
GPUBAYES_FN ScratchExtent rolled_on_cpu(ScratchExtent size) { return size; }

// A thread holds the whole of a unit's vectors, unless team.cuh overloads these. They give the
// coefficient that a local vector has at `slot`; whether it has a coefficient at all; the sum of a
// value over the threads that share the unit; whether this thread is the one to change the unit's
// scalars; and the same slots of an array [entry][k][lane].
template <class Size>
GPUBAYES_FN int coordinate(Size /*size*/, int slot) {
  return slot;
}
template <class Size>
GPUBAYES_FN bool holds(Size /*size*/, int /*coefficient*/) {
  return true;
}
template <class Size, class Wide>
GPUBAYES_FN Wide team_sum(Size /*size*/, Wide value) {
  return value;
}
template <class Size>
GPUBAYES_FN bool writes_scalars(Size /*size*/) {
  return true;
}
template <class Value, class Tile, class Size, class Element>
GPUBAYES_FN auto own_entries(const Tile& tile, Size size, Element* array, Index entry) {
  return tile.template at<Value>(array, entry, size.size);
}

// Writes the gradient of the log likelihood. Returns its value if `with_value` is set.
template <class Likelihood, class Tile, class Size, class Real>
GPUBAYES_FN WideOf<Real> log_likelihood(const Tile& tile, Size size, int chain, const Real* beta,
                                        Real* gradient, bool with_value) {
  return Likelihood::evaluate(tile, rolled_on_cpu(size), chain, beta, gradient, with_value);
}

// Changes only the lanes that `accept`.
template <class Tile, class Size, class Vector, class Real = typename Tile::Real>
GPUBAYES_FN void store_state(const Tile& tile, Size size, int chain,
                             const State<typename Tile::Scalar>& to,
                             MaskOf<typename Tile::Real> accept, const Vector& beta,
                             const Vector& gradient, WideOf<typename Tile::Real> value) {
  const Index state = tile.state(chain);
  const auto stored_beta = own_entries<Real>(tile, size, to.beta, state);
  const auto stored_gradient = own_entries<Real>(tile, size, to.gradient, state);
  const auto stored_value = tile.template at<WideOf<Real>>(to.log_likelihood, state, 1);
  if (!any(accept)) return;
  const bool all = !any(!accept);
  size.each([&](int j) {
    stored_beta.set(j, all ? beta[j] : select(accept, beta[j], stored_beta[j]));
    stored_gradient.set(j, all ? gradient[j] : select(accept, gradient[j], stored_gradient[j]));
  });
  if (writes_scalars(size))
    stored_value.set(0, all ? value : select(accept, value, stored_value[0]));
}

template <class Real, class Size>
GPUBAYES_CPU_OUTLINE void draw_normals(Size size, Stream<Real>& stream, Real* values) {
  each_normal(size, stream, [&](int j, Real normal) { values[j] = normal; });
}

template <class Tile, class Real>
GPUBAYES_FN void add_to_monitor(const Tile& tile, int chain, Real value) {
  if (!tile.args.after_warmup) return;
  tile.template at<WideOf<Real>>(tile.args.monitor_sum, tile.state(chain), 1)
      .add(0, Lanes<Real>::widen(value));
}

}  // namespace gpubayes::panel
