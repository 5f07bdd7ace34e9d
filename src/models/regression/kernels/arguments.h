// These are the arguments of a regression's kernels.
//
// The four chains of a chain group run side by side. An array with a value for each chain is
// interleaved: its layout is [item][chain], where an item is a row of the data or a level of a
// grouping factor. A kernel leaves partial sums for each of its pieces, and these are added in a
// fixed order.
#pragma once

#include "device/kernel.h"
#include "gpubayes/linalg/extent.h"
#include "models/regression/families/family.h"
#include "models/regression/kernels/tick.h"

namespace gpubayes::regression {

// R/shard-gather-regression.R has copies of kChains and kTile, to join the ranks' stored states.
//
// A chain group has the default number of chains, whose doubles fill one AVX2 register.
constexpr int kChains = 4;
// Counts of items are padded to a multiple of this. It is the number of items in a warp.
constexpr int kTile = kWarp / kChains;
// A level has at most this many effects. The limit sizes each GPU thread's local arrays.
constexpr int kMaxWidth = 20;
// A GPU block takes 64 items at a time, and four blocks leave each thread 64 registers.
constexpr int kBlockThreads = 256;

// Item i of a list is the row rows[first + i], or the row first + i if `rows` is null.
struct RowList {
  const int* rows;
  int first, count;

  GPUBAYES_FN int operator[](int i) const { return rows == nullptr ? first + i : rows[first + i]; }
};

// The items are cut into consecutive slices, and each slice is one piece of a kernel.
struct Slices {
  int items, length;

  GPUBAYES_FN RowList all() const { return {nullptr, 0, items}; }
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

// The matrix is stored row by row, and kTile spare values follow it. One of the pointers is null.
struct RowMatrix {
  const double* doubles;
  const float* floats;
  int columns;
};

// This is one column of random effects. A null `z` stands for a column of ones.
struct EffectColumn {
  const int* level;
  const double *z, *values;
};

// This is one linear predictor: the model matrix times its coefficients, an offset, and effects.
struct Predictor {
  RowMatrix design;
  int first_coefficient;
  const double* offset;  // This may be null.
  const EffectColumn* effects;
  int effect_count;

  // Returns `eta` plus the offset and the effects, at a cursor for rows as in rows.h.
  template <class Real, class Rows>
  GPUBAYES_FN Real add_to(Real eta, Rows at) const {
    if (offset != nullptr) eta = eta + at.broadcast(offset);
    for (int e = 0; e < effect_count; ++e) {
      const EffectColumn effect = effects[e];
      const Real value = at.gather(effect.values, effect.level);
      eta = effect.z == nullptr ? eta + value : mul_add(at.broadcast(effect.z), value, eta);
    }
    return eta;
  }
};

// The sum over the positions from `begin` up to `end` goes to the item `target`.
struct Range {
  int begin, end, target;
};

// A slice of the rows has at most this many, so that their scores fit in a GPU's shared memory.
constexpr int kMaxSliceRows = 256;
// That memory holds so many predictors of a whole slice. More predictors need shorter slices.
constexpr int kSlicePredictors = 3, kMaxPredictors = 48;

// Returns the items that a slice has room for in each predictor. A pack may read a tile past the
// last range.
GPUBAYES_FN constexpr int slice_capacity(int predictors) {
  constexpr int kWhole = kMaxSliceRows + kTile;
  return predictors <= kSlicePredictors ? kWhole
                                        : kSlicePredictors * kWhole / predictors / kTile * kTile;
}

// This puts the rows at positions, in the user's order or by a factor's levels, and cuts those into
// slices of whole tiles. A position that only pads a slice has no weight.
struct RowOrder {
  int slices, positions;
  const int* starts;  // This has each slice's first position, and then the end of the last.
  const int* rows;    // This has the row at each position. It is null for the user's order.
  const double *response, *extra, *weights;  // RowInputs describes `extra`, which may be null.

  // The rest is only for an order by levels. Each slice has whole ranges, of one level each.
  int width, range_count;
  const int *level, *range_starts;
  const Range* ranges;
  const double* z;  // The layout is [column][position]. It is null for a single column of ones.
};

// This kernel computes each row's linear predictors, log likelihood and scores, and sums them. See
// rows.h.
struct RowKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 4};

  // These index `sums`. Each auxiliary parameter has a score, and then each coefficient.
  enum Sum { kLogLik, kAuxScores };
  // The interleaved `parameters` have these two for each auxiliary parameter, and then the
  // coefficients.
  enum Parameter { kAux, kLogAux, kAuxParameters };
  enum Task : unsigned {
    // A pass in a factor's order has one of these two. The first computes the predictor without the
    // factor and stores it in `rest`. The second starts from `rest`, and adds the factor's effects.
    kStoreRest = 1U << 0,
    kFromRest = 1U << 1,
    kWorking = 1U << 2,       // The working scores take the place of the scores.
    kLevelLogLiks = 1U << 3,  // The levels' sums of scores are followed by their log likelihoods.
    kTotals = 1U << 4,        // The sums before the coefficients' are wanted.
    kWithGradient = 1U << 5
  };

  unsigned tasks;
  Family family;
  RowOrder order;
  double* parameters;
  const double* coefficients;  // The predictors get their model matrices times these, unless null.
  Predictor predictor;         // This is the first of the `predictors`.
  const Predictor* predictors;
  int owner;    // The effects of the order's factor are in this predictor.
  int columns;  // This counts all the predictors' coefficients.
  double* rest;
  ChainVectors effects, level_sums, sums;
  // The rest have a vector of `padded_rows` for each predictor, in the user's order. A null
  // response stands for zeros.
  Index padded_rows;
  const double *working_response, *working_weights;
  // If `rate` is positive, these running means move by that fraction towards the chains' mean
  // curvature, and towards their mean of score + curvature * predictor.
  double rate, *mean_curvature, *mean_response;

  GPUBAYES_FN static int first_gradient(const Family& of) { return kAuxScores + of.aux_places(); }
  GPUBAYES_FN static int first_coefficient(const Family& of) {
    return kAuxParameters * of.aux_places();
  }
  GPUBAYES_FN bool has(unsigned task) const { return (tasks & task) != 0; }
  GPUBAYES_FN bool reads_design() const { return coefficients != nullptr || has(kWithGradient); }
  GPUBAYES_FN int pieces() const { return order.slices; }
  double seconds() const {
    const int formulas = family.plain ? 10 : 20 + 10 * family.predictors;
    return 1e-9 * order.positions * (formulas + 2 * order.width + (reads_design() ? columns : 0));
  }
};

// This kernel sums interleaved values times the one column of z, over each range of an order.
struct LevelSumKernel {
  static constexpr LaunchShape kShape{kBlockThreads, kWarp, 4};

  RowOrder order;
  const double* values;
  double* sums;

  GPUBAYES_FN int pieces() const { return order.range_count; }
  double seconds() const { return 2e-9 * order.positions; }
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
    kStartTransport,  // This includes kBackpropagate.
    kRedraw,          // This includes kApplyTransport.
    kApplyTransport,
    kBackpropagate
  };
  // These index the sums of kBackpropagate. The gradient with respect to the precision's lower
  // triangle is followed by the gradient with respect to the coefficients.
  enum Sum { kValue, kScaleGradient, kPrecisionGradient };

  Slices slices;
  int first_level, all_levels;  // These are as in GroupingData.
  Stage stage;
  int width;
  // These are interleaved: the likelihood's scale, the prior precision's lower triangle, and the
  // change in the coefficients.
  double* parameters;
  const double* curvature;  // This is H: [entry of the lower triangle][level].
  RowMatrix coupling;       // This is C, one matrix for each column of z. It may have no columns.
  int first_coupled;        // Its columns are the coefficients from this one on.
  ChainVectors effects, level_sums, sums;
  ChainVectors linear_terms;  // This is b at the start of a transport move.
  // The stages of a move pass values to each other through these three.
  ChainVectors initial, standardised, scratch;
  double *initial_log_density, *log_step_size;
  const Tick* tick;
  int move;  // This is the number of the random streams.
  double max_log_step_size;

  GPUBAYES_FN double* change() const { return parameters + Index{1 + triangle(width)} * kChains; }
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
  RowMatrix multipliers;
  const int* parents;
  const double* values;  // These are interleaved.

  GPUBAYES_FN int pieces() const { return slices.count(); }
  double seconds() const { return 1e-9 * slices.items * width * (1 + multipliers.columns); }
};

}  // namespace gpubayes::regression
