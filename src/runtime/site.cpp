#include "runtime/site.h"

#include <utility>

#include "kernels/vector/folds.h"
#include "kernels/vector/operations.h"
#include "runtime/error.h"
#include "runtime/parallel.h"

namespace gpubayes::vec {
namespace {

Span span_of(std::vector<double>& values) {
  return {values.data(), Type::kDouble, static_cast<Index>(values.size())};
}

// A common scalar operand makes these two much cheaper.
int simplify(int operation, std::vector<Argument>& arguments) {
  static const int power = operation_named("^"), round = operation_named("round");
  if (operation != power && operation != round) return operation;
  if (arguments[1].array.block || arguments[1].scalar != (operation == power ? 2 : 0)) {
    return operation;
  }
  arguments.pop_back();
  return operation_named(operation == power ? "square" : "nearest");
}

}  // namespace

int operation_named(const std::string& name) {
  for (const OperationTraits& operation : kOperations) {
    if (name == operation.name) return static_cast<int>(&operation - kOperations);
  }
  throw Error("A gpu_vector has no operation `" + name + "`.\nUse as.numeric() first.");
}

void Array::download(Span to, const Settings& settings) const {
  if (to.length > 0) pool->store().download(span.part(0, to.length), to, settings);
}

Site::Site(const Settings& settings, Collect collect)
    : settings_(settings), collect_(std::move(collect)), pool_(&Pool::of(settings)) {}

Array Site::allocate(Type type, Index length) const {
  const Block block =
      pool_->take(round_up(length, kDrawGroup) * size_of(type), settings_.memory_limit, collect_);
  return {pool_, block, {block.get(), type, length}};
}

Array Site::upload(Span from, Type type) const {
  Array array = allocate(type, from.length);
  if (from.length > 0) pool_->store().upload(from, array.span, settings_);
  return array;
}

Array Site::adopt(const Array& array) const {
  if (array.pool == pool_) return array;
  if (array.pool->device() == Device::kCpu) return upload(array.span, array.span.type);
  Settings on_host = settings_;
  on_host.device = Device::kCpu;
  const Array staged = Site(on_host, collect_).allocate(array.span.type, array.span.length);
  array.download(staged.span, settings_);
  return adopt(staged);
}

Array Site::cast(const Array& array, Type type) const {
  if (array.span.type == type) return array;
  Array result = allocate(type, array.span.length);
  copy({array.span, 0}, result.span);
  return result;
}

Flags Site::run(const Task& task, Index length) const {
  return length > 0 ? pool_->store().run(task, settings_.threads) : 0;
}

void Site::copy(Operand from, Span to) const {
  static const int operation = operation_named("as.double");
  run(Apply{operation, {from}, to}, to.length);
}

void Site::recycle(Argument& argument, Index length) const {
  if (!argument.array.block || argument.length() >= length) return;
  if (argument.length() > 1) {
    argument.array = stride(argument.array, 0, 1, length);
    return;
  }
  argument.scalar = not_available<double>();
  argument.array.download({&argument.scalar, Type::kDouble, argument.length()}, settings_);
  argument.array = {};
}

Computed Site::apply(int operation, std::vector<Argument> arguments, Type type,
                     Index length) const {
  const Array result = allocate(type, length);
  Apply task{simplify(operation, arguments), {}, result.span};
  for (std::size_t a = 0; a < arguments.size(); ++a) {
    recycle(arguments[a], length);
    task.operands[a] = arguments[a].operand();
  }
  return {result, run(task, length)};
}

Tally<double> Site::reduce(const Array& x, Fold fold, double shift, double scale) const {
  const Reduce task{fold, x.span, shift, scale, pool_->store().tallies()};
  run(task, x.span.length);
  return with_fold(task, [&](auto kind) {
    using Kind = decltype(kind);
    Tally<double> total = empty_tally<Kind>();
    for (int slice = 0, count = Slices{x.span.length}.count(); slice < count; ++slice) {
      total = Merge<Kind>()(total, std::exchange(task.tallies[slice], total));
    }
    total.state = Kind::result(total.state);
    return total;
  });
}

Array Site::scan(const Array& x, Fold fold, bool second) const {
  const Type type = x.span.type == Type::kSingle ? Type::kSingle : Type::kDouble;
  Array result = allocate(type, x.span.length);
  reduce(x, fold, 0, 1);
  run(Scan{fold, second, x.span, result.span, pool_->store().tallies()}, x.span.length);
  return result;
}

Array Site::sort(const Array& x) const {
  if (x.span.length < 2) return x;
  Array result = allocate(x.span.type, x.span.length);
  const Array scratch =
      allocate(Type::kLogical, static_cast<Index>(pool_->store().sort_scratch(x.span)));
  pool_->store().sort(x.span, result.span, scratch.span, settings_.threads);
  return result;
}

std::vector<double> Site::count(const Array& x, const Array& breaks, bool inclusive) const {
  std::vector<double> counts(breaks.span.length + 1);
  const Array bins = upload(span_of(counts), Type::kDouble);
  run(Count{x.span, breaks.span, inclusive, static_cast<double*>(bins.span.data)}, x.span.length);
  bins.download(span_of(counts), settings_);
  return counts;
}

Array Site::take(const Array& x, const Array& positions) const {
  Array result = allocate(x.span.type, positions.span.length);
  run(Take{Take::kPositions, x.span, positions.span, result.span, 0, 0}, result.span.length);
  return result;
}

Array Site::stride(const Array& x, Index start, Index step, Index length) const {
  Array result = allocate(x.span.type, length);
  run(Take{Take::kStride, x.span, {}, result.span, start, step}, length);
  return result;
}

Array Site::drop(const Array& x, std::vector<double> positions) const {
  for (std::size_t k = 0; k < positions.size(); ++k) positions[k] -= static_cast<double>(k + 1);
  const Array table = upload(span_of(positions), Type::kDouble);
  Array result = allocate(x.span.type, std::max<Index>(x.span.length - table.span.length, 0));
  run(Take{Take::kSkips, x.span, table.span, result.span, 0, 0}, result.span.length);
  return result;
}

Array Site::select(const Array& x, Array mask) const {
  if (mask.span.length > 0 && mask.span.length < x.span.length) {
    mask = stride(mask, 0, 1, x.span.length);
  }
  const Tally<double> total = reduce(mask, Fold::kSum, 0, 1);
  // Allocating may run finalisers, which could use the tallies.
  Tally<double>* before = pool_->store().tallies();
  const std::vector<Tally<double>> saved(before, before + Slices{mask.span.length}.count());
  Array result = allocate(x.span.type, static_cast<Index>(total.state.first + total.missing));
  std::copy(saved.begin(), saved.end(), before);
  run(Select{x.span, mask.span, result.span, before}, result.span.length);
  return result;
}

}  // namespace gpubayes::vec
