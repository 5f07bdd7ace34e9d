#include "base/parallel.h"

#include <atomic>
#include <chrono>
#include <exception>

#if defined(_OPENMP)
#include <omp.h>
#endif

#include "base/crowding.h"
#include "base/process.h"

namespace gpubayes {
namespace {

using Clock = std::chrono::steady_clock;
using Task = std::function<void(Index)>;

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

bool needs_team(Index count, int threads) { return count > 1 && usable_threads(threads) > 1; }

void run_alone(Index count, const Task& task) {
  for (Index i = 0; i < count; ++i) task(i);
}

// Returns the time spent in tasks, summed over the threads.
Clock::duration run_team(Index count, [[maybe_unused]] int threads, const Task& task) {
  std::atomic<Index> next{0};
  std::atomic<Clock::rep> busy{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  // The team keeps one size whatever the count: libgomp ends and restarts threads when it changes.
#if defined(_OPENMP)
#pragma omp parallel num_threads(threads)
#endif
  try {
    if (Index i = next++; i < count) {
      const Clock::time_point start = Clock::now();
      for (; i < count && !failed; i = next++) task(i);
      busy += (Clock::now() - start).count();
    }
  } catch (...) {
    if (!failed.exchange(true)) failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
  return Clock::duration(busy.load());
}

}  // namespace

int thread_number() {
#if defined(_OPENMP)
  return omp_get_thread_num();
#else
  return 0;
#endif
}

void parallel_for(Index count, int threads, const Task& task) {
  if (!needs_team(count, threads)) return run_alone(count, task);
  run_team(count, threads, task);
}

void parallel_step(Index count, int threads, const Task& task) {
  static thread_local Crowding crowding;
  if (!needs_team(count, threads)) return run_alone(count, task);
  const Clock::duration start = Clock::now().time_since_epoch();
  if (crowding.alone(seconds(start))) return run_alone(count, task);
  const Clock::duration busy = run_team(count, threads, task);
  const Clock::duration end = Clock::now().time_since_epoch();
  crowding.record(seconds(end), seconds(busy - (end - start)));
}

}  // namespace gpubayes
