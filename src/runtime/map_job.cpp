#include "runtime/map_job.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "kernels/map/families.h"
#include "kernels/vector/values.h"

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

// Rewrites the NaN at `position` as NA if an argument is NA. True if no argument is missing.
bool settle_nan(const MapJob& job, Index position) {
  bool missing = false;
  double value = not_a_number<double>();
  for (int a = 0; a < job.arity && job.operation != Operation::kDraw; ++a) {
    const double argument = element(job.columns[a], position);
    missing = missing || std::isnan(argument);
    if (vec::is_na(argument)) value = vec::not_available<double>();
  }
  job.result[position] = value;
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

}  // namespace

double element(const Column& column, Index position) {
  const Index i = position % column.length;
  return column.reals != nullptr ? column.reals[i] : vec::widen(column.integers[i]);
}

bool MapJob::has_flag(int flag) const { return (Families::traits[family].flags & flag) != 0; }

int MapJob::varying_columns() const {
  return static_cast<int>(std::count_if(columns.begin(), columns.begin() + arity,
                                        [](const Column& column) { return column.length > 1; }));
}

template <class Scalar>
MapBlock<Scalar> describe_block(const MapJob& job, Range range) {
  MapBlock<Scalar> block{};
  block.first = range.begin;
  block.count = static_cast<int>(range.count);
  block.tail = job.tail;
  block.key = job.key;
  for (int a = 0; a < job.arity; ++a) {
    block.scalars[a] = static_cast<Scalar>(element(job.columns[a], 0));
  }
  return block;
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

template <class Scalar>
Outcome deliver(const MapJob& job, Range range, const Scalar* values, bool flagged) {
  if (job.integer_result != nullptr) {
    return deliver_integers(values, range.count, job.integer_result + range.begin);
  }
  convert(values, range.count, job.result + range.begin);
  if (!flagged) return 0;
  Outcome outcome = kFlagged;
  for (Index i = range.begin; i < range.begin + range.count; ++i) {
    if (std::isnan(job.result[i]) && settle_nan(job, i)) outcome |= kNanProduced;
  }
  return outcome;
}

template MapBlock<float> describe_block(const MapJob&, Range);
template MapBlock<double> describe_block(const MapJob&, Range);
template void gather(const Column&, Range, float*);
template void gather(const Column&, Range, double*);
template Outcome deliver(const MapJob&, Range, const float*, bool);
template Outcome deliver(const MapJob&, Range, const double*, bool);

}  // namespace gpubayes
