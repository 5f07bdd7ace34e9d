#include "array/distributions/call.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "array/distributions/families.h"
#include "expr/values.h"

namespace gpubayes {
namespace {

using vec::kNaInteger;

template <class From, class To>
void convert(const From* from, Index count, To* to) {
  if constexpr (std::is_same_v<From, To>) {
    if (from != to) std::memcpy(to, from, count * sizeof(To));
  } else {
#if defined(_OPENMP)
#pragma omp simd
#endif
    for (Index i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
    if constexpr (std::is_same_v<From, int>) {
      for (Index i = 0; i < count; ++i) {
        if (from[i] == kNaInteger) to[i] = not_a_number<To>();
      }
    }
  }
}

// Rewrites the NaN at `position` as NA if an argument is NA. Returns true if no argument is
// missing.
bool restore_missing(const MapCall& call, Index position) {
  bool missing = false;
  double value = not_a_number<double>();
  for (int a = 0; a < call.arity && call.operation != Operation::kDraw; ++a) {
    const double argument = element(call.columns[a], position);
    missing = missing || std::isnan(argument);
    if (vec::is_na(argument)) value = vec::not_available<double>();
  }
  call.result[position] = value;
  return !missing;
}

template <class Scalar>
Outcome deliver_integers(const Scalar* values, Index count, int* to) {
  constexpr Scalar kLimit = 0x1p31;
  int unusual = 0;
#if defined(_OPENMP)
#pragma omp simd reduction(| : unusual)
#endif
  for (Index i = 0; i < count; ++i) {
    to[i] = static_cast<int>(values[i] < kLimit ? values[i] : Scalar(kNaInteger));
    unusual |= static_cast<int>(to[i] == kNaInteger);
  }
  Outcome outcome = 0;
  for (Index i = 0; unusual != 0 && i < count; ++i) {
    if (to[i] == kNaInteger) outcome |= std::isnan(values[i]) ? kNanProduced : kOverflow;
  }
  return outcome;
}

// Stores a kernel's values in the result, unless they are already there. Kernels write plain NaN
// for any missing argument, so this restores NA.
template <class Scalar>
Outcome deliver(const MapCall& call, Range range, const Scalar* values, bool flagged) {
  if (call.integer_result != nullptr) {
    return deliver_integers(values, range.count, call.integer_result + range.begin);
  }
  convert(values, range.count, call.result + range.begin);
  if (!flagged) return 0;
  Outcome outcome = kFlagged;
  for (Index i = range.begin; i < range.begin + range.count; ++i) {
    if (std::isnan(call.result[i]) && restore_missing(call, i)) outcome |= kNanProduced;
  }
  return outcome;
}

// The varying columns lie end to end in a staging area, each padded to whole packs so that every
// element meets the same vector code, and the result overwrites the first. The CPU reads and writes
// whole packs of doubles where they are.
template <class Scalar>
Outcome run_as(const MapCall& call, const Settings& settings,
               const CheckInterrupt& check_interrupt) {
  constexpr Index kCpuChunk = 1024;  // Its columns stay in the first-level cache.
  const bool in_place = !is_single<Scalar> && settings.device == Device::kCpu;
  const auto pad = [&](Range chunk, const StagingArea& area) {
    return round_up(chunk.count, area.queue.lanes(settings.precision));
  };
  const auto result_of = [&](Range chunk, const StagingArea& area, char* staged) {
    const bool direct = in_place && call.result != nullptr && pad(chunk, area) == chunk.count;
    return direct ? reinterpret_cast<Scalar*>(call.result + chunk.begin)
                  : reinterpret_cast<Scalar*>(staged);
  };
  MapBlock<Scalar> scalars{{}, {}, nullptr, 0, 0, call.tail, call.key};
  for (int a = 0; a < call.arity; ++a) {
    scalars.scalars[a] = static_cast<Scalar>(element(call.columns[a], 0));
  }

  const auto start = [&](Range chunk, const StagingArea& area) {
    const Index padded = pad(chunk, area);
    MapBlock<Scalar> block = scalars;
    block.result = result_of(chunk, area, area.device);
    block.first = chunk.begin;
    block.count = static_cast<int>(chunk.count);
    Index staged = 0;
    for (int a = 0; a < call.arity; ++a) {
      const Column& column = call.columns[a];
      if (column.length == 1) continue;
      if (in_place && column.reals != nullptr && chunk.begin + padded <= column.length) {
        block.columns[a] = reinterpret_cast<const Scalar*>(column.reals + chunk.begin);
        continue;
      }
      gather(column, {chunk.begin, padded}, reinterpret_cast<Scalar*>(area.host) + staged);
      block.columns[a] = reinterpret_cast<const Scalar*>(area.device) + staged;
      staged += padded;
    }
    *area.flag = 0;
    area.to_device(staged * sizeof(Scalar));
    launch_map(area.queue, call, block, area.flag);
    area.to_host(chunk.count * sizeof(Scalar));
  };
  std::atomic<Outcome> outcome{0};
  const auto finish = [&](Range chunk, const StagingArea& area) {
    const Outcome found = deliver(call, chunk, result_of(chunk, area, area.host), *area.flag != 0);
    if (found != 0) outcome |= found;
  };
  const Index item_bytes = std::max(call.varying_columns(), 1) * Index{sizeof(Scalar)};
  stage({call.length, item_bytes, call.element_seconds(), kDrawGroup, kCpuChunk}, settings,
        check_interrupt, start, finish);
  return outcome;
}

}  // namespace

double element(const Column& column, Index position) {
  const Index i = position % column.length;
  return column.reals != nullptr ? column.reals[i] : vec::widen(column.integers[i]);
}

template <class Scalar>
void gather(const Column& column, Range range, Scalar* to) {
  const Index period = std::min(column.length, range.count);
  for (Index done = 0; done < period;) {
    const Index start = (range.begin + done) % column.length;
    const Index run = std::min(period - done, column.length - start);
    if (column.reals != nullptr) {
      convert(column.reals + start, run, to + done);
    } else {
      convert(column.integers + start, run, to + done);
    }
    done += run;
  }
  // A short column repeats: doubling what is there keeps the copies long.
  for (Index done = period; done < range.count; done *= 2) {
    convert(to, std::min(done, range.count - done), to + done);
  }
}
template void gather(const Column&, Range, float*);
template void gather(const Column&, Range, double*);

bool MapCall::has_flag(int flag) const { return (Families::traits[family].flags & flag) != 0; }

int MapCall::varying_columns() const {
  return static_cast<int>(std::count_if(columns.begin(), columns.begin() + arity,
                                        [](const Column& column) { return column.length > 1; }));
}

double MapCall::element_seconds() const {
  const Costs costs = Families::traits[family].costs;
  const std::array<float, 4> by_operation = {costs.density, costs.cdf, costs.quantile, costs.draw};
  return 1e-9 * by_operation[static_cast<int>(operation)];
}

Device choose_device(const MapCall& call, const Settings& settings) {
  // The GPU's launches, copies and waits take this long in one call; see bench/jobs/auto.R.
  constexpr double kCallSeconds = 35e-6;
  const auto length = static_cast<double>(call.length);
  return choose_device(Work{length * call.element_seconds(), length, kCallSeconds,
                            length * (call.varying_columns() + 1)},
                       settings);
}

Outcome run_map(const MapCall& call, const Settings& settings,
                const CheckInterrupt& check_interrupt) {
  if (call.length == 0) return 0;
  const bool single = settings.precision == Precision::kSingle;
  return (single ? run_as<float> : run_as<double>)(call, settings, check_interrupt);
}

}  // namespace gpubayes
