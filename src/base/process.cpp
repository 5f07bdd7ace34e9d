#include "base/process.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "base/cgroup.h"

#if defined(_OPENMP)
#include <omp.h>
#endif
#if defined(_SC_PHYS_PAGES)
#include <sys/resource.h>
#endif
#if defined(_WIN32)
#define NOMINMAX 1
#include <windows.h>
#elif defined(__linux__)
#include <sys/mman.h>
#endif

namespace gpubayes {
namespace {

long original_process = -1;

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits limits = read_cgroup_limits();
  return limits;
}

// Returns the machine's memory, or the limit on this process's addresses if that is less.
double system_memory() {
#if defined(_WIN32)
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  if (GlobalMemoryStatusEx(&status)) {
    return static_cast<double>(std::min(status.ullTotalPhys, status.ullTotalVirtual));
  }
#elif defined(_SC_PHYS_PAGES)
  const auto pages = static_cast<double>(sysconf(_SC_PHYS_PAGES));
  rlimit limit{};
  if (pages > 0 && getrlimit(RLIMIT_AS, &limit) == 0) {
    return std::min(pages * static_cast<double>(sysconf(_SC_PAGESIZE)),
                    static_cast<double>(limit.rlim_cur));
  }
#endif
  return std::numeric_limits<double>::infinity();
}

}  // namespace

#if defined(_OPENMP)
bool has_openmp() { return true; }
int default_threads() {
  const int threads = std::min(omp_get_max_threads(), omp_get_thread_limit());
  const char* chosen = std::getenv("OMP_NUM_THREADS");
  if (chosen != nullptr && *chosen != '\0') return threads;
  // A team that outruns its quota is suspended for the rest of each period, so this rounds down.
  return static_cast<int>(std::clamp<double>(std::floor(cgroup_limits().cpus), 1, threads));
}
#else
bool has_openmp() { return false; }
int default_threads() { return 1; }
#endif

void remember_process(bool forked) { original_process = forked ? -1 : getpid(); }

bool in_forked_child() { return getpid() != original_process; }

int usable_threads(int wanted) {
  return wanted > 1 && has_openmp() && !in_forked_child() ? wanted : 1;
}

double host_memory() { return std::min(system_memory(), cgroup_limits().memory); }

void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  if (bytes < 2 * kHugePage) return;
  const std::size_t skip = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
  // This is only advice: if the kernel declines, small pages are used.
  madvise(static_cast<char*>(memory) + skip, (bytes - skip) / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace gpubayes
