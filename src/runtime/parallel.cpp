#include "runtime/parallel.h"

#include <atomic>
#include <exception>

#include "runtime/process.h"

namespace gpubayes {

void parallel_for(Index count, int threads, const std::function<void(Index)>& task) {
  if (count <= 1 || usable_threads(threads) == 1) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  // The team keeps one size whatever the count: libgomp ends and restarts threads when it changes.
#if defined(_OPENMP)
#pragma omp parallel num_threads(threads)
#endif
  try {
    for (Index i = next++; i < count && !failed; i = next++) task(i);
  } catch (...) {
    if (!failed.exchange(true)) failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gpubayes
