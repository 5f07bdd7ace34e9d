// Multivariate jobs on the CPU: threads over runs of observations, and a pack at a time in each.
#include <algorithm>
#include <vector>

#include "cpu/dispatch.h"
#include "runtime/multivariate_job.h"
#include "runtime/parallel.h"
#include "runtime/process.h"

namespace gpubayes::multivariate {

void run_on_cpu(const Job& job, const Settings& settings, const Pause& pause) {
  constexpr double kPartSeconds = 0.2;    // between pauses
  constexpr double kTaskSeconds = 50e-6;  // less work than this is not worth waking a thread for
  const Isa isa = chosen_isa();
  const auto kernel = with_isa(isa, [](auto set) { return &run_multivariate<set()>; });
  const Index width = pack_bytes(isa) / static_cast<Index>(sizeof(double));
  const int threads = usable_threads(settings.threads);
  const auto lasting = [&](double seconds) {
    return round_up(static_cast<Index>(seconds / job.seconds()) + 1, width);
  };

  const Index part = lasting(kPartSeconds) * threads;
  for (Index begin = 0; begin < job.length; begin += part) {
    if (begin > 0) pause();
    const Index count = std::min(part, job.length - begin);
    const Index task =
        std::max(lasting(kTaskSeconds), round_up(count / (Index{4} * threads), width));
    parallel_for(divide_up(count, task), count > task ? threads : 1, [&](Index t) {
      const Index first = begin + t * task, end = std::min(first + task, begin + count);
      std::vector<double> slots(job.slots() * std::min(width, end - first) + width);
      for (Index at = first; at < end; at += width) {
        const Range range{at, std::min(width, end - at)};
        load_inputs(job, range, slots.data(), range.count);
        kernel({job.model, slots.data(), at, static_cast<int>(range.count)});
        store_outputs(job, range, slots.data(), range.count);
      }
    });
  }
}

}  // namespace gpubayes::multivariate
