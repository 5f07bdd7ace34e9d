// What the operating system decides: threads, forks and pages.
#pragma once

#include <cstddef>

namespace gpubayes {

bool has_openmp();

// Returns the threads that OpenMP would use, which respects OMP_NUM_THREADS and the affinity mask.
// Without that variable, they are also within any container's CPU quota.
int default_threads();

// Records the process that loaded the package, and whether it is itself a fork.
void remember_process(bool forked);

// Neither OpenMP's thread pool nor CUDA survives a fork.
bool in_forked_child();

// Returns `wanted`, or 1 where threads cannot be used.
int usable_threads(int wanted);

// Returns the least of the machine's memory, a container's limit and that of `ulimit -v`, in bytes.
// It is infinity if the system does not say.
double host_memory();
// One call may take this share of that memory. R and the system need the rest.
constexpr double kUsableShare = 0.75;

// Asks for huge pages under memory that is about to be written for the first time. Page faults
// otherwise take longer than a cheap function does.
void advise_huge_pages(void* memory, std::size_t bytes);

}  // namespace gpubayes
