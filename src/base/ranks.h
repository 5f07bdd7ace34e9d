// The processes that share one model's data, over MPI.
#pragma once

#include <string>
#include <vector>

#include "base/index.h"

namespace gpubayes {

// All ranks must make the same calls in the same order. By default this is one process alone, which
// makes no call to MPI.
struct Ranks {
  static bool has_mpi();
  // Returns all that mpirun or srun has started. The first call starts MPI.
  static Ranks world();
  // Ends them all.
  [[noreturn]] static void abort();

  bool is_shared() const { return count > 1; }

  // Replaces each value by its sum over the ranks.
  void sum(double* values, Index size) const { reduce(values, size, Reduction::kSum); }
  void sum(std::vector<double>& values) const { sum(values.data(), Index(values.size())); }
  void maximum(double* values, Index size) const { reduce(values, size, Reduction::kMaximum); }
  double total(double value) const;
  bool any(bool flag) const { return total(flag ? 1 : 0) > 0; }
  // Every rank moves its own copy of what they share, so another rounding would part the copies.
  // This fails unless all have the same `checksum` of theirs.
  void require_agreement(double checksum) const;
  // Returns each rank's bytes. Unless `to_all` is set, only the first rank gets the others'.
  std::vector<std::string> gather(std::string bytes, bool to_all = true) const;
  std::vector<double> concatenate(const std::vector<double>& values) const;

  int rank = 0, count = 1;
  int local_rank = 0, local_count = 1;  // These are among the ranks of this machine.

 private:
  enum class Reduction { kSum, kMaximum };
  void reduce(double* values, Index size, Reduction reduction) const;
};

// This process has given so much to reductions.
struct Traffic {
  Index reductions, bytes;
};
Traffic& traffic();

}  // namespace gpubayes
