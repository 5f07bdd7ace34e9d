// The arguments of the multivariate kernels.
//
// A lane works on one observation, in place, in a record of slots. Its inputs fill the first slots,
// and its outputs replace them. A kernel gives NaN for input that it cannot use.
#pragma once

#include "device/kernel.h"
#include "gpubayes/math/lanes.h"

namespace gpubayes::multivariate {

// The normal is the t with infinite degrees of freedom. A `factor` is a lower triangular root of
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
  int k;                 // dimensions or categories
  const double* shared;  // null if there is nothing
  double degrees;        // of freedom, a multinomial's size, or a guide table's cells
  double constant;       // the log of a density's normalising factor
  bool variant;          // Kshirsagar's t, or the inverse Wishart
  bool logged;           // a density, or categorical weights
  U64 key;
};

// On the CPU a batch is no wider than a pack.
struct Batch {
  // Small blocks spread a few thousand large observations over all the multiprocessors.
  static constexpr LaunchShape kShape{64};

  Model model;
  double* slots;  // [slot][observation], and readable for a pack's width beyond
  Index first;    // the position of the batch in the whole result
  int count;
  int lanes;  // A piece has this many observations.

  GPUBAYES_FN int pieces() const { return (count - 1) / lanes + 1; }
  double seconds() const { return 0; }  // The caller shares batches among threads.
};

}  // namespace gpubayes::multivariate
