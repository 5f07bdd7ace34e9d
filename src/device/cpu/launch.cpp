#include "device/cpu/launch.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/parallel.h"
#include "device/cpu/processor.h"

namespace gpubayes::cpu {
namespace {

constexpr std::array<const char*, 3> kNames = {"baseline", "avx2", "avx512"};
constexpr Isa kBestBuilt{GPUBAYES_BEST_ISA}, kLeastTuned{GPUBAYES_LEAST_TUNED_ISA};

}  // namespace

Isa best_isa() { return std::min(processor_isa(), kBestBuilt); }

bool is_tuned_for_processor() {
  return kLeastTuned <= processor_isa() && processor_isa() <= kBestBuilt;
}

Isa chosen_isa() {
  const char* variable = std::getenv("GPUBAYES_ISA");
  if (variable == nullptr || *variable == '\0') return best_isa();
  std::string name = variable;
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) {
    throw Error("GPUBAYES_ISA must be baseline, avx2 or avx512, not \"" + name + "\".");
  }
  return std::min(best_isa(), static_cast<Isa>(found - kNames.begin()));
}

std::string isa_name(Isa isa) { return kNames[static_cast<int>(isa)]; }

void share_out(Index count, LaunchShape shape, double seconds, int threads,
               const std::function<void(Index, Index)>& run) {
  constexpr Index kRunsPerThread = 4;  // Several runs for each thread even out the load.
  // A streaming kernel sets up buffers for each run, which less work than this does not repay.
  constexpr double kMinRunSeconds = 10e-6;
  const double min_share =
      shape.repeated ? 1 : static_cast<double>(count) * kMinRunSeconds / seconds;
  const Index share =
      std::max(std::min(divide_up(count, kRunsPerThread * threads), shape.max_pieces),
               static_cast<Index>(min_share));
  const auto task = [&](Index t) { run(t * share, std::min(count, (t + 1) * share)); };
  (shape.repeated ? parallel_step : parallel_for)(divide_up(count, share), threads, task);
}

}  // namespace gpubayes::cpu
