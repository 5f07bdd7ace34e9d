// The CPU's interpreter of resident vectors' programs, for one instruction set. A register holds a
// block of doubles.
#include "device/kernels_begin.h"

#include "array/vector/kernels.h"
#include "array/vector/step.h"
#include "expr/elementwise.h"

namespace gpubayes {
namespace {

using namespace vec;
using Real = simd::Pack<double>;
constexpr int kWidth = Real::kWidth;
constexpr int kBlock = 512;  // Several registers stay in the first-level cache.

template <class From, class To>
void convert_as(const From* from, Index count, To* to) {
#if defined(_OPENMP)
#pragma omp simd
#endif
  for (Index i = 0; i < count; ++i) narrow(widen(from[i]), to[i]);
}

// This does not tell NA from NaN.
template <class From, class To>
void cast_values(const From* from, int count, To* to) {
#if defined(_OPENMP)
#pragma omp simd
#endif
  for (int i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
}

void convert_spans(Span from, Span to) {
  with_type(from.type, [&](auto in) {
    with_type(to.type, [&](auto out) {
      convert_as(static_cast<decltype(in)*>(from.data), from.length,
                 static_cast<decltype(out)*>(to.data));
    });
  });
}

// The last value fills the last pack, so that the lanes past the end raise no flag of their own.
template <class Scalar>
void pad(Scalar* values, int count) {
  for (int i = count; i % simd::Pack<Scalar>::kWidth != 0; ++i) values[i] = values[count - 1];
}

// Returns the values as doubles, in whole packs.
const double* fetch(Span span, double* buffer) {
  if (span.type == Type::kDouble && span.length % kWidth == 0) {
    return static_cast<const double*>(span.data);
  }
  convert_spans(span, {buffer, Type::kDouble, span.length});
  pad(buffer, static_cast<int>(span.length));
  return buffer;
}

void round_as_stored(Type type, double* values, int count) {
  if (type == Type::kSingle) {
#if defined(_OPENMP)
#pragma omp simd
#endif
    for (int i = 0; i < count; ++i) values[i] = as_stored<float>(values[i]);
  } else if (type == Type::kLogical) {
    for (int i = 0; i < count; i += kWidth) {
      const Real x = simd::load(values + i);
      simd::store(values + i,
                  select(is_nan(x), not_available<Real>(), select(x != 0, Real(1), Real(0))));
    }
  }
}

struct Applier {
  using Pointer = Flags (*)(const double*, const double*, const double*, int, double*);

  template <class Operation>
  static Flags run(const double* a, const double* b, const double* c, int count, double* result) {
    using R = std::conditional_t<(Operation::kFlags & kScalar) != 0, double, Real>;
    Flags flags = 0;
    for (int i = 0; i < count; i += Lanes<R>::width) {
      const R second = Operation::kArity > 1 ? Lanes<R>::load(b + i) : R(0);
      const R third = Operation::kArity > 2 ? Lanes<R>::load(c + i) : R(0);
      Lanes<R>::store(result + i, evaluate<Operation>(Lanes<R>::load(a + i), second, third, flags));
    }
    if constexpr ((Operation::kFlags & kScalar) != 0) pad(result, count);
    return flags;
  }
};

class BlockInterpreter {
 public:
  // No block will be longer than `longest`.
  BlockInterpreter(const Interpret& kernel, Index longest)
      : steps_(kernel.steps), last_(kernel.step_count - 1) {
    const Index filled = round_up(min<Index>(longest, kBlock), kWidth);
    for (int s = 0; s <= last_; ++s) {
      const Step& step = steps_[s];
      if (step.kind == Step::kApply) functions_[s] = find_operation<Applier>(step.formula);
      if (step.kind != Step::kScalar) continue;
      values_[s] = registers_[step.slot];
      for (Index i = 0; i < filled; ++i) registers_[step.slot][i] = step.leaf.scalar;
    }
  }

  Flags flags() const { return flags_; }

  // This returns the block's values, which may be at `to` if that is not null.
  const double* run(Index first, int count, double* to) {
    for (int s = 0; s <= last_; ++s) {
      const Step& step = steps_[s];
      if (step.kind == Step::kLoad) values_[s] = load(step, first, count);
      if (!step.is_computed()) continue;
      double* const own = s == last_ && to != nullptr ? to : registers_[step.slot];
      const auto input = [&](int a) { return values_[step.inputs[a]]; };
      const Flags raised = step.kind == Step::kApply
                               ? functions_[s](input(0), input(1), input(2), count, own)
                           : step.in_single ? map<float>(step, first, count, own)
                                            : map<double>(step, first, count, own);
      if (!step.warned) flags_ |= raised;
      if (!step.in_single)
        round_as_stored(step.type, own, static_cast<int>(round_up(count, kWidth)));
      values_[s] = own;
    }
    return values_[last_];
  }

 private:
  const double* load(const Step& step, Index first, int count) {
    // The next block arrives while the other steps run.
    constexpr int kCacheLine = 64;
    const Span next = step.values(first + count, count);
    for (Index byte = 0; last_ > 0 && byte < next.bytes(); byte += kCacheLine) {
      __builtin_prefetch(static_cast<char*>(next.data) + byte, 0, 2);
    }
    return fetch(step.values(first, count), registers_[step.slot]);
  }

  template <class Scalar>
  Flags map(const Step& step, Index first, int count, double* result) {
    alignas(64) Scalar singles[kMaxArguments + 1][is_single<Scalar> ? kBlock : 1];
    MapBlock<Scalar> block{{},    {},        nullptr,      step.leaf.offset + first,
                           count, step.tail, step.leaf.key};
    for (int a = 0; a < step.arity; ++a) {
      const double* const column = values_[step.inputs[a]];
      if (steps_[step.inputs[a]].kind == Step::kScalar) {
        block.scalars[a] = static_cast<Scalar>(column[0]);
      } else if constexpr (is_single<Scalar>) {
        cast_values(column, count, singles[a]);
        pad(singles[a], count);
        block.columns[a] = singles[a];
      } else {
        block.columns[a] = column;
      }
    }
    if constexpr (is_single<Scalar>) {
      block.result = singles[kMaxArguments];
    } else {
      block.result = result;
    }
    const bool flagged = map_on_cpu(step, block, simd::kIsa);
    if constexpr (is_single<Scalar>) cast_values(block.result, count, result);
    const Flags flags = flagged ? restore_missing(step, count, result) : 0;
    pad(result, count);
    return flags;
  }

  Flags restore_missing(const Step& step, int count, double* result) const {
    Flags flags = 0;
    for (int i = 0; i < count; ++i) {
      double arguments[kMaxArguments] = {};
      for (int a = 0; a < step.arity; ++a) arguments[a] = values_[step.inputs[a]][i];
      result[i] = step.missing.apply(result[i], arguments, step.arity, flags);
    }
    return flags;
  }

  const Step* steps_;
  int last_;
  Flags flags_ = 0;
  Applier::Pointer functions_[kMaxSteps];  // The constructor or run() sets what is used.
  const double* values_[kMaxSteps];
  alignas(64) double registers_[kMaxSteps][kBlock];
};

void store_range(BlockInterpreter& interpreter, const Pass& pass, Index begin, Index end) {
  for (; begin < end; begin += kBlock) {
    const int count = static_cast<int>(min<Index>(kBlock, end - begin));
    const Span result = pass.result.part(begin, count);
    // Steps write whole packs, and what follows the result may be another's.
    const bool direct = result.type == Type::kDouble && count == kBlock;
    const double* values = interpreter.run(pass.first + begin, count,
                                           direct ? static_cast<double*>(result.data) : nullptr);
    if (values != result.data) {
      convert_spans({const_cast<double*>(values), Type::kDouble, count}, result);
    }
  }
}

template <class F>
Accumulator<double> fold_range(const F fold, BlockInterpreter& interpreter, Index begin,
                               Index end) {
  Accumulator<Real> lanes = empty_accumulator<F, Real>();
  const double* values = nullptr;
  int count = 0, packed = 0;
  for (; begin < end; begin += kBlock) {
    count = static_cast<int>(min<Index>(kBlock, end - begin));
    values = interpreter.run(begin, count, nullptr);
    for (packed = 0; packed + kWidth <= count; packed += kWidth) {
      absorb(fold, lanes, simd::load(values + packed));
    }
  }
  double fields[4][kWidth];
  simd::store(fields[0], lanes.state.first);
  simd::store(fields[1], lanes.state.second);
  simd::store(fields[2], lanes.missing);
  simd::store(fields[3], lanes.na);
  Accumulator<double> accumulator = empty_accumulator<F>();
  for (int i = 0; i < kWidth; ++i) {
    accumulator =
        Merge<F>()(accumulator, {{fields[0][i], fields[1][i]}, fields[2][i], fields[3][i]});
  }
  for (int i = packed; i < count; ++i) absorb(fold, accumulator, values[i]);
  return accumulator;
}

}  // namespace

namespace vec {

void run_pieces(const Convert& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  const Range range = elements_of(kernel.result, begin, end);
  const Span from = kernel.source.part(range.begin, range.count);
  const Span to = kernel.result.part(range.begin, range.count);
  if (from.type != to.type) return convert_spans(from, to);
  __builtin_memcpy(to.data, from.data, from.bytes());
}

void run_pieces(const Interpret& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  const Pass& pass = kernel.pass;
  const Slices slices = pass.slices;
  BlockInterpreter interpreter(kernel, slices.items);
  if (pass.stores()) {
    store_range(interpreter, pass, slices.begin(begin), slices.end(end - 1));
  } else {
    for (Index slice = begin; slice < end; ++slice) {
      pass.accumulators[slice] = with_fold(pass.folding, [&](auto fold) {
        return fold_range(fold, interpreter, pass.first + slices.begin(slice),
                          pass.first + slices.end(slice));
      });
    }
  }
  raise_flags(pass.found, interpreter.flags());
}

}  // namespace vec

GPUBAYES_KERNEL(vec::Convert);
GPUBAYES_KERNEL(vec::Interpret);

}  // namespace gpubayes

#include "device/kernels_end.h"
