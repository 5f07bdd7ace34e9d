// The kernels of resident vectors for one instruction set. They work on blocks of doubles.
#include "cpu/target_begin.h"

#include "cpu/pack_lanes.h"
#include "kernels/vector/folds.h"
#include "kernels/vector/operations.h"

namespace gpubayes {
namespace {

using namespace vec;
using Real = simd::Pack<double>;
constexpr int kWidth = Real::kWidth;
constexpr int kBlock = 512;  // its buffers stay in the first-level cache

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

// The values as doubles, in whole packs. The last value fills the last pack.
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
Tally<double> reduce_as(const F fold, Span source) {
  alignas(64) double buffer[kBlock];
  const Index packed = source.length / kWidth * kWidth;
  Tally<Real> lanes = empty_tally<F, Real>();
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
  Tally<double> tally = empty_tally<F>();
  for (int i = 0; i < kWidth; ++i) {
    tally = Merge<F>()(tally, {{fields[0][i], fields[1][i]}, fields[2][i], fields[3][i]});
  }
  for (Index i = packed; i < source.length; ++i) absorb(fold, tally, source.get(i));
  return tally;
}

}  // namespace

template <Isa isa>
void run_convert(Span from, Span to) {
  convert_spans(from, to);
}

template <Isa isa>
Flags run_apply(const Apply& task, Index begin, Index end) {
  const Applier::Pointer kernel = find_operation<Applier>(task.operation);
  alignas(64) double buffers[kMostOperands + 1][kBlock];
  const double* operands[kMostOperands];
  for (int a = 0; a < kMostOperands; ++a) {
    operands[a] = buffers[a];
    const Index filled = task.operands[a].varies() ? 0 : min<Index>(kBlock, end - begin + kWidth);
    for (Index i = 0; i < filled; ++i) buffers[a][i] = task.operands[a].scalar;
  }
  Flags flags = 0;
  for (; begin < end; begin += kBlock) {
    const int count = static_cast<int>(min<Index>(kBlock, end - begin));
    for (int a = 0; a < kMostOperands; ++a) {
      if (!task.operands[a].varies()) continue;
      operands[a] = fetch(task.operands[a].span.part(begin, count), buffers[a]);
    }
    const Span result = task.result.part(begin, count);
    const bool direct = result.type == Type::kDouble;
    double* values = direct ? static_cast<double*>(result.data) : buffers[kMostOperands];
    flags |= kernel(operands[0], operands[1], operands[2], count, values);
    if (!direct) convert_spans({values, Type::kDouble, count}, result);
  }
  return flags;
}

template <Isa isa>
Tally<double> run_reduce(const Reduce& task, Index begin, Index end) {
  const Span source = task.source.part(begin, end - begin);
  return with_fold(task, [&](auto fold) { return reduce_as(fold, source); });
}

template void run_convert<simd::kIsa>(Span, Span);
template Flags run_apply<simd::kIsa>(const Apply&, Index, Index);
template Tally<double> run_reduce<simd::kIsa>(const Reduce&, Index, Index);

}  // namespace gpubayes

#include "cpu/target_end.h"
