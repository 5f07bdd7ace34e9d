#include "device/cpu/launch.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/parallel.h"

namespace gpubayes::cpu {
namespace {

constexpr std::array<const char*, 3> kNames = {"baseline", "avx2", "avx512"};

}  // namespace

Isa best_isa() {
#if defined(GPUBAYES_HAS_AVX)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    return wide ? Isa::kAvx512 : Isa::kAvx2;
  }
#endif
  return Isa::kBaseline;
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

void share_out(Index count, Index max_count, double seconds, int threads,
               const std::function<void(Index, Index)>& run) {
  constexpr Index kRunsPerThread = 4;  // Several runs for each thread even out the load.
  // Waiting a few time slices for a crowded core matters only to work that is shorter than this.
  constexpr double kShortSeconds = 0.02;
  const Index share = std::min(divide_up(count, kRunsPerThread * threads), max_count);
  const auto task = [&](Index t) { run(t * share, std::min(count, (t + 1) * share)); };
  const bool is_short = seconds < kShortSeconds * threads;
  (is_short ? parallel_step : parallel_for)(divide_up(count, share), threads, task);
}

}  // namespace gpubayes::cpu
