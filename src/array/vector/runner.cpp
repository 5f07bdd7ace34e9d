#include "array/vector/runner.h"

#include <algorithm>
#include <optional>

#include "array/vector/bounds.h"
#include "array/vector/fused_kernels.h"
#include "array/vector/stepwise.h"
#include "base/process.h"

namespace gpubayes::vec {
namespace {

template <class Scalar>
bool map_block(const Step& step, const MapBlock<Scalar>& block, Isa isa) {
  int flagged = 0;
  with_operation(step.function, [&](auto function) {
    cpu::launch(MapKernel<function.value, Scalar>{block, step.formula, &flagged, 0}, isa, 1);
  });
  return flagged != 0;
}

Flags interpret(const Context& context, const Program& program, const Pass& pass) {
  const std::vector<Step>& steps = program.steps();
  const Interpret kernel{steps.data(), static_cast<int>(steps.size()), pass,
                         program.element_seconds()};
  return context.flags_of([&](Queue& queue) { queue.launch_on_cpu(kernel); });
}

Flags run_fused(const Context& context, const Program& program, const Pass& pass,
                const CompiledKernel& kernel, bool waits) {
  const std::vector<Step>& steps = program.steps();
  FusedArguments arguments{pass, {}};
  for (std::size_t s = 0; s < steps.size(); ++s) arguments.leaves[s] = steps[s].leaf;
  const auto launch = [&](Queue& queue) {
    queue.launch(kernel, {pass.slices.count(), 1, kBlockThreads}, &arguments);
  };
  if (waits || std::any_of(steps.begin(), steps.end(), &can_warn)) return context.flags_of(launch);
  launch(context.queue());
  return 0;
}

}  // namespace

bool map_on_cpu(const Step& step, const MapBlock<double>& block, Isa isa) {
  return map_block(step, block, isa);
}
bool map_on_cpu(const Step& step, const MapBlock<float>& block, Isa isa) {
  return map_block(step, block, isa);
}

Flags run_passes(const Context& context, const Program& program, const Pass& whole,
                 void (*check_interrupt)(), const PassDone& done) {
  const Index slice = whole.slices.length;
  const Index most =
      std::min(items_between_interrupts(program.element_seconds(), kDrawGroup, context.settings()),
               whole.stores() ? whole.slices.items + slice : Slices::kMaxCount * slice);
  std::optional<Stepwise> stepwise;
  Flags flags = 0;
  for (Pass pass = whole; pass.first < whole.slices.items; pass.first += pass.slices.items) {
    if (pass.first > 0) check_interrupt();
    const CompiledKernel kernel =
        context.on_gpu() ? fused_kernel(context, program, whole, pass.first == 0) : nullptr;
    if (kernel) {
      stepwise.reset();
    } else if (context.on_gpu() && !stepwise) {
      stepwise.emplace(context, program, whole.stores());
    }
    const Index wanted = stepwise ? std::min(most, stepwise->pass_length()) : most;
    const Index left = whole.slices.items - pass.first;
    pass.slices.items = std::min(std::max<Index>(wanted / slice, 1) * slice, left);
    if (whole.stores()) pass.result = whole.result.part(pass.first, pass.slices.items);
    pass.found = context.found();
    flags |= kernel ? run_fused(context, program, pass, kernel, done || pass.slices.items < left)
             : stepwise ? stepwise->run(pass)
                        : interpret(context, program, pass);
    if (done) done(pass);
  }
  return flags;
}

Flags run_on_host(const Step* steps, int count, Span result) {
  int found[kFlagSlots] = {};
  const Pass pass{0, {result.length, kDrawGroup}, result, {}, nullptr, found};
  cpu::launch(Interpret{steps, count, pass, 0}, cpu::best_isa(), 1);
  return found_flags(found);
}

}  // namespace gpubayes::vec
