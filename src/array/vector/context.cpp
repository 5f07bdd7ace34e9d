#include "array/vector/context.h"

#include <utility>

#include "array/vector/runner.h"
#include "array/vector/transfer.h"
#include "base/process.h"

namespace gpubayes::vec {
namespace {

Span span_of(std::vector<double>& values) {
  return {values.data(), Type::kDouble, static_cast<Index>(values.size())};
}

}  // namespace

void Array::download(Span to, const Settings& settings) const {
  if (to.length == 0) return;
  if (pool->device() == Device::kGpu) refuse_in_forked_child();
  pool->queue(settings).wait();
  vec::download(span.part(0, to.length), to, pool->on_device(settings));
}

Context::Context(const Settings& settings, Collect collect)
    : collect_(std::move(collect)), pool_(&Pool::of(settings)), queue_(pool_->queue(settings)) {
  if (on_gpu()) refuse_in_forked_child();
}

Array Context::allocate(Type type, Index length) const {
  const Buffer buffer =
      pool_->take(round_up(length, kDrawGroup) * size_of(type), settings().memory_limit, collect_);
  return {pool_, buffer, {buffer.get(), type, length}};
}

Array Context::upload(Span from, Type type) const {
  Array array = allocate(type, from.length);
  queue_.wait();  // A kernel may still be reading what this memory held.
  if (from.length > 0) vec::upload(from, array.span, settings());
  return array;
}

Array Context::adopt(const Array& array) const {
  if (array.pool == pool_) return array;
  if (array.pool->device() == Device::kCpu) return upload(array.span, array.span.type);
  Settings on_host = settings();
  on_host.device = Device::kCpu;
  const Array staged = Context(on_host, collect_).allocate(array.span.type, array.span.length);
  array.download(staged.span, settings());
  return adopt(staged);
}

Accumulator<double> Context::fold_slices(const Array& x, Fold fold) const {
  const Pass pass{0, Slices::of(x.span.length), {}, {fold}, accumulators(), nullptr};
  std::vector<Accumulator<double>> folded;
  run_passes(
      *this, Program(stored_vector(x)), pass, [] {},
      [&](const Pass& done) {
        folded.insert(folded.end(), done.accumulators, done.accumulators + done.slices.count());
      });
  return with_running_fold({fold}, [&](auto kind) {
    using Kind = decltype(kind);
    Accumulator<double> total = empty_accumulator<Kind>();
    for (int slice = 0; slice < pass.slices.count(); ++slice) {
      pass.accumulators[slice] = std::exchange(total, Merge<Kind>()(total, folded[slice]));
    }
    return total;
  });
}

Array Context::scan(const Array& x, Fold fold, bool second) const {
  const Type type = x.span.type == Type::kSingle ? Type::kSingle : Type::kDouble;
  Array result = allocate(type, x.span.length);
  fold_slices(x, fold);
  run(Scan{fold, second, x.span, result.span, results().accumulators}, x.span.length);
  return result;
}

Array Context::sort(const Array& x) const {
  if (x.span.length < 2) return x;
  Array result = allocate(x.span.type, x.span.length);
  Index bytes = 0;
  queue_.launch(Sort{x.span, result.span, {}, &bytes, 1});
  const Array scratch = allocate(Type::kLogical, bytes);
  run(Sort{x.span, result.span, scratch.span, &bytes, usable_threads(settings().threads)},
      x.span.length);
  return result;
}

std::vector<double> Context::count(const Array& x, const Array& breaks, bool inclusive) const {
  std::vector<double> counts(breaks.span.length + 1);
  const Array bins = upload(span_of(counts), Type::kDouble);
  run(Count{x.span, breaks.span, inclusive, static_cast<double*>(bins.span.data)}, x.span.length);
  bins.download(span_of(counts), settings());
  return counts;
}

Array Context::take(const Array& x, const Array& positions) const {
  Array result = allocate(x.span.type, positions.span.length);
  run(Take{Take::kPositions, x.span, positions.span, result.span, 0, 0}, result.span.length);
  return result;
}

Array Context::stride(const Array& x, Index start, Index step, Index length) const {
  Array result = allocate(x.span.type, length);
  run(Take{Take::kStride, x.span, {}, result.span, start, step}, length);
  return result;
}

Array Context::drop(const Array& x, std::vector<double> positions) const {
  for (std::size_t k = 0; k < positions.size(); ++k) positions[k] -= static_cast<double>(k + 1);
  const Array table = upload(span_of(positions), Type::kDouble);
  Array result = allocate(x.span.type, std::max<Index>(x.span.length - table.span.length, 0));
  run(Take{Take::kSkips, x.span, table.span, result.span, 0, 0}, result.span.length);
  return result;
}

Array Context::select(const Array& x, Array mask) const {
  if (mask.span.length > 0 && mask.span.length < x.span.length) {
    mask = stride(mask, 0, 1, x.span.length);
  }
  const Accumulator<double> total = fold_slices(mask, Fold::kSum);
  // Allocating may run finalisers, which could use the accumulators.
  Accumulator<double>* before = results().accumulators;
  const std::vector<Accumulator<double>> saved(before,
                                               before + Slices::of(mask.span.length).count());
  Array result = allocate(x.span.type, static_cast<Index>(total.state.first + total.missing));
  std::copy(saved.begin(), saved.end(), before);
  run(Select{x.span, mask.span, result.span, before}, result.span.length);
  return result;
}

}  // namespace gpubayes::vec
