// The d, p, q and r functions on resident vectors.
#include <algorithm>

#include "array/distributions/families.h"
#include "array/vector/context.h"

namespace gpubayes::vec {

// The kernels take one type, so arrays of another pass through scratch, a part at a time.
template <class Scalar>
Flags Context::map_as(const MapCall& call, const std::vector<Argument>& arguments, Span result,
                      const CheckInterrupt& check_interrupt) const {
  constexpr Type kType = is_single<Scalar> ? Type::kSingle : Type::kDouble;
  const auto foreign = [](Span span) { return span.data != nullptr && span.type != kType; };
  Index part = items_between_interrupts(call.element_seconds(), kDrawGroup, settings());
  if (foreign(result) || std::any_of(arguments.begin(), arguments.end(),
                                     [&](const Argument& a) { return foreign(a.array.span); })) {
    // A part must be long enough to fill the GPU, or short enough for the CPU's cache. All the
    // scratch arrays together stay under half of the memory limit.
    constexpr double kGpuPart = 0x1p24, kCpuPart = 0x1p20, kLimitPerElement = 128;
    const double longest = std::min(queue_.on_gpu() ? kGpuPart : kCpuPart,
                                    settings().memory_limit / kLimitPerElement + 1);
    part = std::min(part, round_up(static_cast<Index>(longest), kDrawGroup));
  }
  std::array<Array, kMaxArguments + 1> scratch;
  const auto native = [&](Span span, int slot) {
    if (!foreign(span)) return span;
    if (!scratch[slot].buffer) scratch[slot] = allocate(kType, span.length);
    return scratch[slot].span.part(0, span.length);
  };

  const bool drawing = call.operation == Operation::kDraw, counts = call.has_flag(kCounts);
  RestoreMissing restore{drawing ? 0 : call.arity,
                         {},
                         {},
                         counts && call.operation == Operation::kDensity,
                         counts && drawing ? not_available<double>() : not_a_number<double>(),
                         results().found};
  Flags flags = 0;
  for_each_part(call.length, part, check_interrupt, [&](Range range) {
    const auto [begin, count] = range;
    MapBlock<Scalar> block{{}, {}, nullptr, begin, static_cast<int>(count), call.tail, call.key};
    for (int a = 0; a < call.arity; ++a) {
      Operand& operand = restore.operands[a] = arguments[a].operand();
      block.scalars[a] = static_cast<Scalar>(operand.scalar);
      if (!operand.varies()) continue;
      operand.span = operand.span.part(begin, count);
      const Span column = native(operand.span, a);
      if (foreign(operand.span)) copy(operand, column);
      block.columns[a] = static_cast<const Scalar*>(column.data);
    }
    restore.result = result.part(begin, count);
    const Span values = native(restore.result, kMaxArguments);
    block.result = static_cast<Scalar*>(values.data);
    int& flag = results().found[0] = 0;
    launch_map(queue_, call, block, &flag);
    queue_.wait();
    const bool flagged = flag != 0;
    if (foreign(result)) copy({values, 0}, restore.result);
    if (flagged) flags |= run(restore, count);
  });
  return flags;
}

Computed Context::map(const MapCall& call, std::vector<Argument> arguments, Type type,
                      const CheckInterrupt& check_interrupt) const {
  const Array result = allocate(type, call.length);
  for (Argument& argument : arguments) recycle(argument, call.length);
  return {result, type == Type::kSingle && call.has_flag(kSingle)
                      ? map_as<float>(call, arguments, result.span, check_interrupt)
                      : map_as<double>(call, arguments, result.span, check_interrupt)};
}

}  // namespace gpubayes::vec
