#include "models/regression/gram.h"

#include "base/parallel.h"

namespace gpubayes::regression {

arma::mat weighted_rows(const Columns& design, int begin, int end) {
  const arma::uword count = end - begin;
  arma::vec sqrt_weights(count, arma::fill::ones);
  if (design.weights != nullptr) {
    sqrt_weights = arma::sqrt(arma::vec(design.weights + begin, count));
  }
  arma::mat rows(count, design.columns, arma::fill::none);
  for (int j = 0; j < design.columns; ++j) {
    const double* values = design.x + Index{j} * design.rows + begin;
    double* to = rows.colptr(j);
    for (arma::uword i = 0; i < count; ++i) {
      to[i] = (values[i] - design.centre[j]) * sqrt_weights[i];
    }
  }
  return rows;
}

arma::mat weighted_gram(const Columns& design, int threads) {
  if (design.columns == 0) return {};
  // A batch of rows stays in the cache. Each thread's share has its own sum, so it must have enough
  // batches to outweigh adding that, and all sums together take at most 128 MiB.
  constexpr Index kBatch = 128, kMinBatches = 16, kMaxShares = 32, kMaxValues = Index{1} << 24;
  const Index columns = design.columns, batches = divide_up(design.rows, kBatch);
  const Index shares = std::clamp<Index>(
      std::min(batches / kMinBatches, kMaxValues / (columns * columns + 1)), 1, kMaxShares);
  std::vector<arma::mat> sums(shares, arma::zeros(columns, columns));
  parallel_for(shares, threads, [&](Index share) {
    for (Index batch = batches * share / shares; batch < batches * (share + 1) / shares; ++batch) {
      const Index end = std::min<Index>(design.rows, (batch + 1) * kBatch);
      const arma::mat rows = weighted_rows(design, batch * kBatch, end);
      sums[share] += times(rows.t(), rows);
    }
  });
  for (Index share = 1; share < shares; ++share) sums[0] += sums[share];
  return sums[0];
}

}  // namespace gpubayes::regression
