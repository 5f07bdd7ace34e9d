#include "array/vector/runner.h"

#include <algorithm>

#include "array/vector/fused_kernels.h"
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

}  // namespace

bool map_on_cpu(const Step& step, const MapBlock<double>& block, Isa isa) {
  return map_block(step, block, isa);
}
bool map_on_cpu(const Step& step, const MapBlock<float>& block, Isa isa) {
  return map_block(step, block, isa);
}

Index pass_length(const Context& context, const Program& program, bool stores) {
  const Index most =
      items_between_interrupts(program.element_seconds(), kDrawGroup, context.settings());
  if (!context.on_gpu()) return most;
  const Index bytes = stepwise_bytes(program, stores);
  if (bytes == 0) return most;
  // Longer passes spend less on launches. A job that holds no vector of its length needs little
  // memory, and stays so.
  constexpr double kSmallScratch = 80e6, kLongPass = 0x1p25;
  const double wanted = stores || program.count(Step::kLoad) > 0
                            ? kLongPass
                            : kSmallScratch / static_cast<double>(bytes);
  const double room = std::max(context.room() - context.pool().usage().used, context.room() / 8);
  return std::min(most,
                  static_cast<Index>(std::min(wanted, room / 2 / static_cast<double>(bytes))));
}

Flags run_pass(const Context& context, const Program& program, Pass pass, Index remaining) {
  pass.found = context.found();
  const std::vector<Step>& steps = program.steps();
  if (!context.on_gpu()) {
    const Interpret kernel{steps.data(), static_cast<int>(steps.size()), pass,
                           program.element_seconds()};
    return context.flags_of([&](Queue& queue) { queue.launch_on_cpu(kernel); });
  }
  const CompiledKernel kernel = fused_kernel(context, program, pass, remaining);
  if (!kernel) return run_stepwise(context, program, pass);
  FusedArguments arguments{pass, {}};
  for (std::size_t s = 0; s < steps.size(); ++s) arguments.leaves[s] = steps[s].leaf;
  return context.flags_of([&](Queue& queue) {
    queue.launch(kernel, {pass.slices.count(), 1, kBlockThreads}, &arguments);
  });
}

Flags run_on_host(const Step* steps, int count, Span result) {
  int found[kFlagSlots] = {};
  const Pass pass{0, {result.length, kDrawGroup}, result, {}, nullptr, found};
  cpu::launch(Interpret{steps, count, pass, 0}, cpu::best_isa(), 1);
  return found_flags(found);
}

}  // namespace gpubayes::vec
