#include "base/ranks.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

#ifdef GPUBAYES_HAS_MPI
#define OMPI_SKIP_MPICXX
#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>
#endif

namespace gpubayes {

Traffic& traffic() {
  static Traffic so_far{};
  return so_far;
}

double Ranks::total(double value) const {
  sum(&value, 1);
  return value;
}

void Ranks::require_agreement(double checksum) const {
  double extremes[2] = {checksum, -checksum};
  maximum(extremes, 2);
  if (!(extremes[0] > -extremes[1])) return;
  throw Error(
      "The ranks' arithmetic differs, so they no longer have the same draws.\nGive them "
      "one kind of processor or GPU, and the same builds of gpubayes and of the BLAS.");
}

std::vector<double> Ranks::concatenate(const std::vector<double>& values) const {
  if (!is_shared()) return values;
  std::string joined;
  for (const std::string& part :
       gather({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)})) {
    joined += part;
  }
  std::vector<double> all(joined.size() / sizeof(double));
  std::copy(joined.begin(), joined.end(), reinterpret_cast<char*>(all.data()));
  return all;
}

#ifdef GPUBAYES_HAS_MPI

namespace {

constexpr std::int64_t kLeaving = -1;
constexpr Index kMaxMessage = Index{1} << 27;  // MPI counts in 32 bits.

std::vector<std::int64_t> gather_sizes(std::int64_t size) {
  int count = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &count);
  std::vector<std::int64_t> sizes(count);
  MPI_Allgather(&size, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, MPI_COMM_WORLD);
  return sizes;
}

// MPI_Finalize() waits for all ranks. So a failing process skips it, and is then seen to have died.
// Any other says that it is leaving, in case the rest still wait for it in gather().
void leave(int status, void* starter) {
  int finalised = 0;
  MPI_Finalized(&finalised);
  if (status != 0 || finalised != 0 || getpid() != *static_cast<pid_t*>(starter)) return;
  const std::vector<std::int64_t> sizes = gather_sizes(kLeaving);
  if (*std::max_element(sizes.begin(), sizes.end()) == kLeaving) MPI_Finalize();
}

Ranks start() {
  int started = 0, provided = 0;
  MPI_Initialized(&started);
  if (started == 0) {
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    static pid_t starter = getpid();
    // The handler must outlive an unloading of the package.
    Dl_info library;
    dladdr(&starter, &library);
    dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    on_exit(leave, &starter);
  }
  Ranks ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
  MPI_Comm machine = nullptr;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &ranks.local_rank);
  MPI_Comm_size(machine, &ranks.local_count);
  MPI_Comm_free(&machine);
  return ranks;
}

// Calls pass(first, count) for each part of an array.
template <class T, class Pass>
void in_messages(T* values, std::size_t size, Pass pass) {
  for (Index at = 0; at < static_cast<Index>(size); at += kMaxMessage) {
    pass(values + at, static_cast<int>(std::min(kMaxMessage, static_cast<Index>(size) - at)));
  }
}

}  // namespace

bool Ranks::has_mpi() { return true; }

Ranks Ranks::world() {
  static const Ranks all = start();
  return all;
}

void Ranks::abort() {
  MPI_Abort(MPI_COMM_WORLD, 1);
  __builtin_unreachable();
}

void Ranks::reduce(double* values, Index size, Reduction reduction) const {
  if (!is_shared()) return;
  ++traffic().reductions;
  traffic().bytes += size * Index{sizeof(double)};
  MPI_Op operation = reduction == Reduction::kSum ? MPI_SUM : MPI_MAX;
  in_messages(values, size, [&](double* first, int part) {
    MPI_Allreduce(MPI_IN_PLACE, first, part, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  });
}

std::vector<std::string> Ranks::gather(std::string bytes, bool to_all) const {
  std::vector<std::string> parts(count);
  parts[rank] = std::move(bytes);
  if (!is_shared()) return parts;
  const std::vector<std::int64_t> sizes = gather_sizes(static_cast<Index>(parts[rank].size()));
  if (const auto gone = std::find(sizes.begin(), sizes.end(), kLeaving); gone != sizes.end()) {
    throw Error("Rank " + std::to_string(gone - sizes.begin()) +
                " has ended without making this call. Every rank must make it.");
  }
  for (int from = to_all ? 0 : 1; from < count; ++from) {
    if (!to_all && rank != 0 && rank != from) continue;
    parts[from].resize(sizes[from]);
    in_messages(parts[from].data(), parts[from].size(), [&](char* first, int size) {
      if (to_all) {
        MPI_Bcast(first, size, MPI_BYTE, from, MPI_COMM_WORLD);
      } else if (rank == 0) {
        MPI_Recv(first, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      } else {
        MPI_Send(first, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
      }
    });
  }
  return parts;
}

#else

bool Ranks::has_mpi() { return false; }

Ranks Ranks::world() {
  throw Error(
      "gpubayes was installed without MPI.\nInstall Open MPI with its headers (on Debian and "
      "Ubuntu, libopenmpi-dev), put mpicc on the PATH, and install gpubayes again.");
}

void Ranks::abort() { throw Error("There are no other ranks."); }
void Ranks::reduce(double* /*values*/, Index /*size*/, Reduction /*reduction*/) const {}
std::vector<std::string> Ranks::gather(std::string bytes, bool /*to_all*/) const {
  return {std::move(bytes)};
}

#endif

}  // namespace gpubayes
