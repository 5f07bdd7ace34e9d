// The d, p, q and r functions on resident vectors.
#include <algorithm>

#include "kernels/map/families.h"
#include "runtime/parallel.h"
#include "runtime/placement.h"
#include "runtime/site.h"

namespace gpubayes::vec {

// The kernels take one type, so arrays of another pass through scratch, a part at a time.
template <class Scalar>
Flags Site::map_as(const MapJob& job, const std::vector<Argument>& arguments, Span result,
                   const std::function<void()>& pause) const {
  constexpr Type kType = is_single<Scalar> ? Type::kSingle : Type::kDouble;
  const auto foreign = [](Span span) { return span.data != nullptr && span.type != kType; };
  Index part = map_part(job, settings_);
  if (foreign(result) || std::any_of(arguments.begin(), arguments.end(),
                                     [&](const Argument& a) { return foreign(a.array.span); })) {
    const double most = std::min(settings_.device == Device::kGpu ? 0x1p24 : 0x1p20,
                                 settings_.memory_limit / 128 + 1);
    part = std::min(part, round_up(static_cast<Index>(most), kDrawGroup));
  }
  std::array<Array, kMaxArguments + 1> scratch;
  const auto native = [&](Span span, int slot) {
    if (!foreign(span)) return span;
    if (!scratch[slot].block) scratch[slot] = allocate(kType, span.length);
    return scratch[slot].span.part(0, span.length);
  };

  const bool drawing = job.operation == Operation::kDraw, counts = job.has_flag(kCounts);
  Settle settle{drawing ? 0 : job.arity,
                {},
                {},
                counts && job.operation == Operation::kDensity,
                counts && drawing ? not_available<double>() : not_a_number<double>()};
  Flags flags = 0;
  for (Index begin = 0; begin < job.length; begin += part) {
    if (begin > 0) pause();
    const Index count = std::min(part, job.length - begin);
    MapBlock<Scalar> block{{}, {}, nullptr, begin, static_cast<int>(count), job.tail, job.key};
    for (int a = 0; a < job.arity; ++a) {
      Operand& operand = settle.operands[a] = arguments[a].operand();
      block.scalars[a] = static_cast<Scalar>(operand.scalar);
      if (!operand.varies()) continue;
      operand.span = operand.span.part(begin, count);
      const Span column = native(operand.span, a);
      if (foreign(operand.span)) copy(operand, column);
      block.columns[a] = static_cast<const Scalar*>(column.data);
    }
    settle.result = result.part(begin, count);
    const Span values = native(settle.result, kMaxArguments);
    block.result = static_cast<Scalar*>(values.data);
    const bool flagged = pool_->store().map(job, block, settings_.threads);
    if (foreign(result)) copy({values, 0}, settle.result);
    if (flagged) flags |= run(settle, count);
  }
  return flags;
}

Computed Site::map(const MapJob& job, std::vector<Argument> arguments, Type type,
                   const std::function<void()>& pause) const {
  const Array result = allocate(type, job.length);
  for (Argument& argument : arguments) recycle(argument, job.length);
  return {result, type == Type::kSingle && job.has_flag(kSingle)
                      ? map_as<float>(job, arguments, result.span, pause)
                      : map_as<double>(job, arguments, result.span, pause)};
}

}  // namespace gpubayes::vec
