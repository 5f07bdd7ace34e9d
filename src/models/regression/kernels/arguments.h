// These are the arguments of a regression's kernels.
//
// The four chains of a chain group run side by side. An array with a value for each chain is
// interleaved: its layout is [item][chain], where an item is a row of the data or a level of a
// grouping factor. A kernel leaves partial sums for each of its pieces, and these are added in a
// fixed order.
#pragma once

#include "device/kernel.h"
#include "gpubayes/linalg/extent.h"
#include "models/regression/kernels/tick.h"

namespace gpubayes::regression {

// A chain group has the default number of chains, whose doubles fill one AVX2 register.
constexpr int kChains = 4;
// Counts of items are padded to a multiple of this. It is the number of items in a warp.
constexpr int kTile = kWarp / kChains;
// A level has at most this many effects. The limit sizes each GPU thread's local arrays.
constexpr int kMaxWidth = 20;
// A GPU block takes 64 items at a time, and four blocks leave each thread 64 registers.
constexpr int kBlockThreads = 256;

// The items are cut into consecutive slices, and each slice is one piece of a kernel.
struct Slices {
  int items, length;

  GPUBAYES_FN int count() const { return (items - 1) / length + 1; }
  GPUBAYES_FN int begin(int slice) const { return slice * length; }
  GPUBAYES_FN int end(int slice) const { return begin(slice) + min(length, items - begin(slice)); }
};

// This points to several interleaved vectors: [vector][item][chain].
struct ChainVectors {
  double* first;
  Index items;

  GPUBAYES_FN double* operator[](Index vector) const { return first + vector * items * kChains; }
  GPUBAYES_FN double* at(Index vector, Index item) const {
    return (*this)[vector] + item * kChains;
  }
};

// The layout is [tile][column][item in the tile]. One of the pointers is null.
struct TiledMatrix {
  const double* doubles;
  const float* floats;
  int columns;
};

// This is one column of random effects. A null `z` stands for a column of ones.
struct EffectColumn {
  const int* level;
  const double *z, *values;
};

// This gives a row's linear predictor, at a cursor as in rows.h.
struct Predictor {
  double* fixed;  // This is the predictor without random effects.
  const EffectColumn* effects;
  int effect_count;

  template <class Cursor>
  GPUBAYES_FN auto operator()(Cursor at) const {
    auto eta = at.load(fixed);
    for (int e = 0; e < effect_count; ++e) {
      const EffectColumn effect = effects[e];
      const auto value = at.gather(effect.values, effect.level);
      eta = effect.z == nullptr ? eta + value : mul_add(at.broadcast(effect.z), value, eta);
    }
    return eta;
  }
};

// This kernel computes each row's linear predictor, log likelihood and score. See rows.h.
struct RowKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 4};

  // These index `sums`. The gradient has one entry for each coefficient.
  enum Sum { kLogLik, kAuxGradient, kGradient };
  // These index `parameters`, which are interleaved.
  enum Parameter { kAux, kLogAux, kCoefficients };
  // As a `family`, this puts the working scores in place of the scores.
  static constexpr int kWorking = -1;

  Slices slices;
  int family;
  TiledMatrix design;
  const double *offset, *response, *weights;  // The offset may be null.
  const double *working_response, *working_weights;
  double* parameters;
  bool coefficients_changed;  // If so, the predictor's fixed part is computed again.
  Predictor predictor;
  double *scores, *log_liks, *working_scores;  // The last two may be null.
  bool with_gradient;
  ChainVectors sums;
  // If `rate` is positive, these running means move by that fraction towards the chains' mean
  // curvature, and towards their mean of score + curvature * predictor.
  double rate, *mean_curvature, *mean_response;

  GPUBAYES_FN int pieces() const { return slices.count(); }
  double seconds() const { return 1e-9 * slices.items * (10 + design.columns); }
};

// The sum over the positions from `begin` up to `end` goes to the item `target`.
struct Range {
  int begin, end, target;
};

// This kernel sums over each level's rows: first the score times each column of z, and then the log
// likelihood. A position is a row's rank when the rows are sorted by level.
struct LevelSumKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kWarp, 4};

  int count, positions, width;
  const Range* ranges;
  const int* rows;  // This gives the row at each position.
  // The layout is [column][position]. It is null if the only column is all ones.
  const double* z;
  const double *scores, *log_liks;  // `log_liks` may be null.
  ChainVectors sums;

  GPUBAYES_FN int pieces() const { return count; }
  double seconds() const { return 2e-9 * positions * width; }
};

// This kernel adds up the same ranges of several vectors.
struct RangeSumKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 4};

  int count, vectors;
  const Range* ranges;
  ChainVectors from, to;

  GPUBAYES_FN int pieces() const { return count * vectors; }
  double seconds() const { return 0.5e-9 * vectors * static_cast<double>(from.items); }
};

// This kernel runs one stage of a move for every level of a grouping factor. See levels.h.
struct LevelKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 1};

  enum Stage {
    kDrawMomentum,
    kLeapfrogStep,
    kAcceptReject,
    kStartTransport,
    kRedrawAndStartTransport,
    kApplyTransport,
    kBackpropagate
  };
  // These index the sums of kBackpropagate. The gradient with respect to the precision's lower
  // triangle is followed by the gradient with respect to the coefficients.
  enum Sum { kValue, kScaleGradient, kPrecisionGradient };

  Slices slices;
  Stage stage;
  int width;
  // These are interleaved: the likelihood's scale, the prior precision's lower triangle, and the
  // change in the coefficients.
  double* parameters;
  const double* curvature;  // This is H: [entry of the lower triangle][level].
  TiledMatrix coupling;     // This is C, one matrix for each column of z. It may have no columns.
  ChainVectors effects, level_sums, sums;
  // The stages of a move pass values to each other through these three.
  ChainVectors initial, standardised, scratch;
  double *initial_log_density, *log_step_size;
  const Tick* tick;
  int move;  // This is the number of the random streams.
  double max_log_step_size;

  GPUBAYES_FN int pieces() const { return slices.count(); }
  double seconds() const { return 1e-9 * slices.items * width * (20 * width + coupling.columns); }
};

// This kernel does a factor's part of the scale move or of a translation. See effects.h.
struct EffectsKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 4};

  enum Stage {
    kMultiply,          // The effects are multiplied by their chain's value.
    kSumProducts,       // Each column's products with the multipliers are summed.
    kSubtractProducts,  // Each column loses the multipliers times its own vector of values.
    kSubtractParents    // Each level loses its one multiplier times its parent's value.
  };

  Slices slices;
  Stage stage;
  int width;
  ChainVectors effects, sums;
  TiledMatrix multipliers;
  const int* parents;
  const double* values;  // These are interleaved.

  GPUBAYES_FN int pieces() const { return slices.count(); }
  double seconds() const { return 1e-9 * slices.items * width * (1 + multipliers.columns); }
};

}  // namespace gpubayes::regression
