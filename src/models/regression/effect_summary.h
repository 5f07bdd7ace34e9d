// EffectSummary reports a chain group's effects of one grouping factor on the formula's columns,
// and accumulates their means and SDs over the draws, on the device.
#pragma once

#include "mcmc/archive.h"
#include "mcmc/chains.h"
#include "models/regression/data.h"
#include "models/regression/globals/arguments.h"

namespace gpubayes::regression {

// These are the means of some draws of each effect, and their sums of squared deviations.
struct EffectMoments {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  double draws = 0;
  arma::vec means, squares;
};

class EffectSummary {
 public:
  // Only the first `chains` of the chain group count.
  EffectSummary(const Grouping& grouping, ChainVectors effects, int chains, Queue& queue);

  // Adds one draw from each chain. The `first` call sets the origin of the sums.
  void add(bool first);
  // Writes one chain's effects at the last add(), as a matrix of levels by columns.
  void read(int chain, DetailRow row) const;
  // Adds the moments of this summary's `draws` to `pooled`.
  void pool(double draws, EffectMoments& pooled) const;
  void archive(Archive& archive);

 private:
  Index size() const { return Index{kernel_.levels} * kernel_.width; }
  arma::vec download(const double* values) const {
    return download_matrix(*queue_, values, size());
  }

  Queue* queue_;
  SummaryKernel kernel_;
};

}  // namespace gpubayes::regression
