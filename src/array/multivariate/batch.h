// The arguments of the multivariate kernels.
//
// A lane works on one observation, in place, in a record of slots. Its inputs fill the first slots,
// and its outputs replace them. A kernel gives NaN for input that it cannot use.
#pragma once

#include "device/kernel.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::multivariate {

// The normal is the t with infinite degrees of freedom. A `factor` is a lower Cholesky factor of
// the scale matrix, as k rows of k.
enum class Kind {          // shared           inputs      outputs
  kStudentDensity,         // factor, centre   x           1
  kStudentDraw,            // factor, centre               k
  kWishartDensity,         // factor           x           1
  kWishartDraw,            // factor                       k k
  kDirichletDensity,       // alpha or none    x, alpha    1
  kDirichletDraw,          // alpha or none    alpha       k
  kMultinomialDensity,     // weights          x           1
  kMultinomialDraw,        // conditional ones             k
  kCategoricalDraw,        //                  weights     1
  kSharedCategoricalDraw,  // sums, guide                  1
};

// What is the same for every observation.
struct Model {
  Kind kind;
  int k;                 // This counts dimensions or categories.
  const double* shared;  // This is null if nothing is shared.
  double degrees;        // This is also a multinomial's size, or a guide table's cells.
  double constant;       // This is the log of a density's normalising factor.
  bool variant;          // This selects Kshirsagar's t, or the inverse Wishart.
  bool logged;           // A density, or the categorical weights, are on the log scale.
  U64 key;
};

// On the CPU a batch is no wider than a pack.
struct Batch {
  // Small blocks spread a few thousand large observations over all the multiprocessors.
  static constexpr LaunchShape kShape{64};

  Model model;
  double* slots;  // These are [slot][observation], and can be read for a pack beyond.
  Index first;    // This is the batch's position in the whole result.
  int count;
  int lanes;  // A piece has this many observations.

  GPUBAYES_FN int pieces() const { return (count - 1) / lanes + 1; }
  double seconds() const { return 0; }  // The caller shares batches among threads.
};

}  // namespace gpubayes::multivariate
