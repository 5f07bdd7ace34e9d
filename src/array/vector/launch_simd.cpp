// The kernels of resident vectors for one instruction set. They work on blocks of doubles.
#include "device/kernels_begin.h"

#include "array/vector/folds.h"
#include "expr/elementwise.h"

namespace gpubayes {
namespace {

using namespace vec;
using Real = simd::Pack<double>;
constexpr int kWidth = Real::kWidth;
constexpr int kBlock = 512;  // Its buffers stay in the first-level cache.

template <class From, class To>
void convert_as(const From* from, Index count, To* to) {
#if defined(_OPENMP)
#pragma omp simd
#endif
  for (Index i = 0; i < count; ++i) narrow(widen(from[i]), to[i]);
}

void convert_spans(Span from, Span to) {
  with_type(from.type, [&](auto in) {
    with_type(to.type, [&](auto out) {
      convert_as(static_cast<decltype(in)*>(from.data), from.length,
                 static_cast<decltype(out)*>(to.data));
    });
  });
}

// Returns the values as doubles, in whole packs. The last value fills the last pack.
const double* fetch(Span span, double* buffer) {
  if (span.type == Type::kDouble && span.length % kWidth == 0) {
    return static_cast<const double*>(span.data);
  }
  convert_spans(span, {buffer, Type::kDouble, span.length});
  for (Index i = span.length; i % kWidth != 0; ++i) buffer[i] = buffer[span.length - 1];
  return buffer;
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
    return flags;
  }
};

template <class F>
Accumulator<double> reduce_as(const F fold, Span source) {
  alignas(64) double buffer[kBlock];
  const Index packed = source.length / kWidth * kWidth;
  Accumulator<Real> lanes = empty_accumulator<F, Real>();
  for (Index begin = 0; begin < packed; begin += kBlock) {
    const Index count = min<Index>(kBlock, packed - begin);
    const double* values = fetch(source.part(begin, count), buffer);
    for (Index i = 0; i < count; i += kWidth) absorb(fold, lanes, simd::load(values + i));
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
  for (Index i = packed; i < source.length; ++i) absorb(fold, accumulator, source.get(i));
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

void run_pieces(const Apply& kernel, simd::ThreadGroup /*group*/, Index first_piece,
                Index end_piece) {
  const Range range = elements_of(kernel.result, first_piece, end_piece);
  const Index end = range.begin + range.count;
  Index begin = range.begin;
  const Applier::Pointer apply = find_operation<Applier>(kernel.operation);
  alignas(64) double buffers[kMaxOperands + 1][kBlock];
  const double* operands[kMaxOperands];
  for (int a = 0; a < kMaxOperands; ++a) {
    operands[a] = buffers[a];
    const Index filled = kernel.operands[a].varies() ? 0 : min<Index>(kBlock, end - begin + kWidth);
    for (Index i = 0; i < filled; ++i) buffers[a][i] = kernel.operands[a].scalar;
  }
  Flags flags = 0;
  for (; begin < end; begin += kBlock) {
    const int count = static_cast<int>(min<Index>(kBlock, end - begin));
    for (int a = 0; a < kMaxOperands; ++a) {
      if (!kernel.operands[a].varies()) continue;
      operands[a] = fetch(kernel.operands[a].span.part(begin, count), buffers[a]);
    }
    const Span result = kernel.result.part(begin, count);
    const bool direct = result.type == Type::kDouble;
    double* values = direct ? static_cast<double*>(result.data) : buffers[kMaxOperands];
    flags |= apply(operands[0], operands[1], operands[2], count, values);
    if (!direct) convert_spans({values, Type::kDouble, count}, result);
  }
  raise_flags(kernel.found, flags);
}

void run_pieces(const Reduce& kernel, simd::ThreadGroup /*group*/, Index begin, Index end) {
  const Slices slices{kernel.source.length};
  for (auto slice = static_cast<int>(begin); slice < end; ++slice) {
    const Index first = slices.begin(slice);
    const Span source = kernel.source.part(first, slices.end(slice) - first);
    kernel.accumulators[slice] =
        with_fold(kernel, [&](auto fold) { return reduce_as(fold, source); });
  }
}

}  // namespace vec

GPUBAYES_KERNEL(vec::Convert);
GPUBAYES_KERNEL(vec::Apply);
GPUBAYES_KERNEL(vec::Reduce);

}  // namespace gpubayes

#include "device/kernels_end.h"
