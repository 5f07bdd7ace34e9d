// Runs DiagnosticsKernel on the CPU, with a thread for each piece.
#include "device/kernels_begin.h"

#include <algorithm>

#include "mcmc/diagnostics/autocovariance.h"
#include "mcmc/diagnostics/statistics.h"

namespace gpubayes {
namespace {

class RankingTeam {
 public:
  template <class Body>
  static void each(Index count, Body body) {
    for (Index i = 0; i < count; ++i) body(i);
  }
  template <class Body>
  static void each(Index rows, Index columns, Body body) {
    each(columns, [&](Index j) { each(rows, [&](Index i) { body(i, j); }); });
  }
  template <class Term>
  static double sum(Index count, Term term) {
    return sum_in_parts(count, term);
  }
  template <class Term>
  static double sum(Index rows, Index columns, Term term) {
    double total = 0;
    each(columns, [&](Index j) { total += sum(rows, [&](Index i) { return term(i, j); }); });
    return total;
  }

  static constexpr auto sort = sort_ranked;
  static constexpr auto sort_distances = gpubayes::sort_distances;

  template <class Score>
  static void each_rank(const Ranked* sorted, Index count, double* to, Score score) {
    constexpr Index kPrefetchDistance = 24;  // The writes are scattered, so they are prefetched.
    for (Index first = 0, end = 0; first < count; first = end) {
      for (++end; end < count && sorted[end].value == sorted[first].value;) ++end;
      const double value = score(first + end - 1);
      for (Index i = first; i < end; ++i) {
        __builtin_prefetch(to + sorted[std::min(i + kPrefetchDistance, count - 1)].position, 1);
        to[sorted[i].position] = value;
      }
    }
  }

  const double* long_lags(const double* centred, Index rows, Index columns) {
    sums_ = sum_lagged_products(centred, rows, columns);
    return sums_.data();
  }

 private:
  std::vector<double> sums_;
};

}  // namespace

template <class Group>
void perform(const DiagnosticsKernel& kernel, Group /*group*/, Index piece) {
  diagnose_piece(kernel, RankingTeam(), piece);
}

GPUBAYES_KERNEL(DiagnosticsKernel);

}  // namespace gpubayes

#include "device/kernels_end.h"
