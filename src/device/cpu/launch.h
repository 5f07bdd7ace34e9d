// Chooses the CPU's instruction set, and shares a kernel's pieces among threads.
#pragma once

#include <functional>
#include <string>

#include "device/kernel.h"

namespace gpubayes::cpu {

// Returns the best set that both the processor and this build have.
Isa best_isa();
// Returns that set, or a lesser one that the variable GPUBAYES_ISA names.
Isa chosen_isa();
std::string isa_name(Isa isa);
// Returns whether this build is optimised in full for the processor's best set.
bool is_tuned_for_processor();

// Waking a team of threads takes longer than it saves on less work than this.
constexpr double kTeamSeconds = 50e-6;

// Calls run(begin, end) on runs of pieces that together cover all `count` of them. `seconds` is one
// thread's time for them all.
void share_out(Index count, LaunchShape shape, double seconds, int threads,
               const std::function<void(Index, Index)>& run);

// Returns when all pieces are done.
template <class Kernel>
void launch(const Kernel& kernel, [[maybe_unused]] Isa isa, int threads) {
  auto* entry = &run<Isa::kBaseline, Kernel>;
  if constexpr (Kernel::kShape.vectorised && GPUBAYES_BEST_ISA >= 1) {
    if (isa == Isa::kAvx2) entry = &run<Isa::kAvx2, Kernel>;
  }
  if constexpr (Kernel::kShape.vectorised && GPUBAYES_BEST_ISA >= 2) {
    if (isa == Isa::kAvx512) entry = &run<Isa::kAvx512, Kernel>;
  }
  if (threads == 1 || kernel.seconds() < kTeamSeconds) return entry(kernel, 0, kernel.pieces());
  share_out(kernel.pieces(), Kernel::kShape, kernel.seconds(), threads,
            [&](Index begin, Index end) { entry(kernel, begin, end); });
}

}  // namespace gpubayes::cpu
