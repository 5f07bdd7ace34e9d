#include "array/vector/stepwise.h"

#include <algorithm>

#include "array/vector/bounds.h"

namespace gpubayes::vec {
namespace {

// The scratch takes this many bytes for each element.
Index scratch_bytes(const Program& program, bool stores) {
  const std::vector<Step>& steps = program.steps();
  std::array<bool, kMaxSteps + kMaxArguments + 1> used{};
  for (const Step& step : steps) {
    if (step.is_computed() && !(stores && &step == &steps.back())) used[step.slot] = true;
    if (step.kind != Step::kMap) continue;
    const Type native = step.in_single ? Type::kSingle : Type::kDouble;
    if (step.type != native) used.back() = true;
    for (int a = 0; a < step.arity; ++a) {
      const Step& input = steps[step.inputs[a]];
      if (input.kind != Step::kScalar && input.type != native) used[kMaxSteps + a] = true;
    }
  }
  return size_of(Type::kDouble) * std::count(used.begin(), used.end(), true);
}

// Longer passes spend less on launches. A job that holds no vector of its length needs little
// memory, and stays so.
Index longest_pass(const Context& context, const Program& program, bool stores) {
  constexpr double kSmallScratch = 80e6, kLongPass = 0x1p25;
  const auto bytes = static_cast<double>(scratch_bytes(program, stores));
  if (bytes == 0) return std::numeric_limits<Index>::max();
  const double wanted =
      stores || program.count(Step::kLoad) > 0 ? kLongPass : kSmallScratch / bytes;
  const double room = std::max(context.room() - context.pool().usage().used, context.room() / 8);
  return static_cast<Index>(std::min(wanted, room / 2 / bytes));
}

}  // namespace

Stepwise::Stepwise(const Context& context, const Program& program, bool stores)
    : context_(context),
      steps_(program.steps()),
      pass_length_(longest_pass(context, program, stores)) {}

// While no pass has raised a flag, the next is launched whole and its flags are read once. If it
// raises any, it is run again with a wait after each step that could have.
Flags Stepwise::run(const Pass& pass) {
  pass_ = pass;
  if (defers_flags_) {
    if (context_.flags_of([&](Queue& /*queue*/) { launch_steps(); }) == 0) return 0;
    defers_flags_ = false;
    has_flagged_ = true;
  }
  const Flags flags = launch_steps();
  defers_flags_ = !has_flagged_;
  return flags;
}

template <class Launch>
Flags Stepwise::flags_of(Launch launch) {
  if (defers_flags_) {
    launch(context_.queue());
    return 0;
  }
  const Flags flags = context_.flags_of(launch);
  has_flagged_ = has_flagged_ || flags != 0;
  return flags;
}

Flags Stepwise::launch_steps() {
  Flags flags = 0;
  for (std::size_t s = 0; s < steps_.size(); ++s) {
    const Step& step = steps_[s];
    Operand& own = operands_[s] = {{}, step.leaf.scalar};
    if (step.kind == Step::kLoad) own.span = step.values(pass_.first, count());
    if (!step.is_computed()) continue;
    const bool is_result = s + 1 == steps_.size() && pass_.result.type == step.type;
    own.span =
        is_result && pass_.stores() ? pass_.result : scratch(registers_[step.slot], step.type);
    const Flags raised = step.kind == Step::kApply ? apply(step, own.span)
                         : step.in_single          ? map<float>(step, own.span)
                                                   : map<double>(step, own.span);
    if (!step.warned) flags |= raised;
  }
  const Span last = operands_[steps_.size() - 1].span;
  flags_of([&](Queue& queue) {
    if (!pass_.stores()) {
      queue.launch_on_gpu(Reduce{pass_.folding, last, pass_.slices, pass_.accumulators});
    } else if (last.data != pass_.result.data) {
      copy(last, pass_.result);
    }
  });
  return flags;
}

// Work runs in order, so a register may be written again without a wait.
Span Stepwise::scratch(Array& array, Type type) const {
  if (!array.buffer) array = context_.allocate(Type::kDouble, count());
  return {array.span.data, type, count()};
}

void Stepwise::copy(Span from, Span to) const {
  static const int operation = operation_named("as.double");
  context_.queue().launch_on_gpu(Apply{operation, {{from, 0}}, to, pass_.found});
}

Flags Stepwise::apply(const Step& step, Span result) {
  Apply kernel{step.formula, {}, result, pass_.found};
  for (int a = 0; a < step.arity; ++a) kernel.operands[a] = operands_[step.inputs[a]];
  const auto launch = [&](Queue& queue) { queue.launch_on_gpu(kernel); };
  if (can_warn(step)) return flags_of(launch);
  launch(context_.queue());
  return 0;
}

// The kernels take one type, so values of another are converted on the way in and out.
template <class Scalar>
Flags Stepwise::map(const Step& step, Span result) {
  constexpr Type kType = is_single<Scalar> ? Type::kSingle : Type::kDouble;
  const auto native = [&](Span span, int slot) {
    return span.type == kType ? span : scratch(converted_[slot], kType);
  };
  const Span values = native(result, kMaxArguments);
  MapBlock<Scalar> block{{},
                         {},
                         static_cast<Scalar*>(values.data),
                         step.leaf.offset + pass_.first,
                         static_cast<int>(count()),
                         step.tail,
                         step.leaf.key};
  RestoreMissing restore{step.missing, step.arity, {}, result, pass_.found};
  for (int a = 0; a < step.arity; ++a) {
    const Operand& operand = restore.operands[a] = operands_[step.inputs[a]];
    block.scalars[a] = static_cast<Scalar>(operand.scalar);
    if (!operand.varies()) continue;
    const Span column = native(operand.span, a);
    if (operand.span.type != kType) copy(operand.span, column);
    block.columns[a] = static_cast<const Scalar*>(column.data);
  }
  const Flags flagged = flags_of([&](Queue& queue) {
    with_operation(step.function, [&](auto function) {
      queue.launch(
          MapKernel<function.value, Scalar>{block, step.formula, pass_.found + kMadeNan, 0});
    });
    if (result.type != kType) copy(values, result);
  });
  if (flagged == 0) return 0;
  return flags_of([&](Queue& queue) { queue.launch_on_gpu(restore); });
}

}  // namespace gpubayes::vec
