// The kernel that computes R-hat and effective sample sizes.
#pragma once

#include "device/kernel.h"
#include "mcmc/diagnostics/ranks.h"

namespace gpubayes {

// These are NaN where the draws are constant, not finite, or too few.
struct Diagnostics {
  double rhat, ess_bulk, ess_tail;
  // The GPU leaves a variable unfinished if it needs more than kDirectLags autocovariances.
  bool finished;
};

// A chain that mixes needs few lags. Past this many, one Fourier transform of all is cheaper.
constexpr Index kDirectLags = 256;

// Each chain is split into two halves, which leaves out the middle one of an odd number of draws.
struct DrawShape {
  Index draws, chains;
  // If this is above 0, R-hat is nested, and chain c is in superchain c % superchains.
  Index superchains;

  GPUBAYES_FN Index size() const { return draws * chains; }
  GPUBAYES_FN Index half() const { return draws / 2; }
  GPUBAYES_FN Index halves() const { return 2 * chains; }
  GPUBAYES_FN Index split_size() const { return half() * halves(); }
};

// A piece is a CPU thread, a GPU block or a whole grid, and takes one variable after another.
struct DiagnosticsKernel : DrawShape {
  static constexpr LaunchShape kShape{0, 0, 0, 1, false, false};
  static constexpr double kSecondsPerDraw = 1e-7;
  static constexpr int kBlocksPerMultiprocessor = 2;

  const double* values;  // [variable][chain][draw]
  const double* scores;  // [split_size()]: the normal scores of ranks 1, 1.5, 2, ...
  Diagnostics* results;  // [variable]: those that are already finished are kept
  Index variables, teams;
  Ranked* entries;  // [piece][entries_size()]
  double* numbers;  // [piece][numbers_size()]
  // If this is above 0, there is one piece, which so many GPU blocks share.
  int sharing_blocks;
  double* block_sums;  // [sharing_blocks]

  GPUBAYES_FN Index entries_size() const { return 2 * size(); }
  GPUBAYES_FN Index numbers_size() const { return split_size() + 2 * halves(); }
  GPUBAYES_FN Index pieces() const { return variables < teams ? variables : teams; }
  double seconds() const { return kSecondsPerDraw * static_cast<double>(size() * variables); }
};

}  // namespace gpubayes
