// Convergence diagnostics of Vehtari, Gelman, Simpson, Carpenter and Buerkner, "Rank-normalization,
// folding, and localization", Bayesian Analysis 16, 2021. They are computed here because in R they
// would take longer than the sampling.
#pragma once

#include <memory>

#include "mcmc/ranks.h"

namespace gpubayes {

// These are NaN where the draws are constant, not finite, or too few.
struct Diagnostics {
  double rhat, ess_bulk, ess_tail;
};

class Diagnoser {
 public:
  // With `superchains` above 0, R-hat is nested, and chain c is in superchain c % superchains.
  Diagnoser(Index draws, int chains, int superchains, int threads);

  // Each thread reuses this memory for one variable after another.
  struct Scratch {
    std::unique_ptr<Ranked[]> entries;
    std::unique_ptr<double[]> numbers;
  };

  // `values` is a draw by chain matrix, column by column.
  Diagnostics operator()(const double* values, Scratch& scratch) const;

 private:
  void write_scores(const Ranked* sorted, double* result) const;

  Index draws_, half_, count_;
  int chains_, superchains_;
  std::unique_ptr<double[]> scores_;  // These are the normal scores of ranks 1, 1.5, 2, ...
};

}  // namespace gpubayes
