// What a regression asks of a device.
//
// Four chains run side by side, so an array with a value for each chain holds quads: [item][chain].
// An item is a row of the data or a level of a grouping factor. A task comes in pieces, each done
// by one crew of lanes (see rows.h). Sums are left for each piece, and added in a fixed order.
#pragma once

#include "device/kernel.h"
#include "gpubayes/linalg/extent.h"

namespace gpubayes::glm {

constexpr int kChains = 4;
constexpr int kTile = 8;       // counts of items are padded to a multiple of this
constexpr int kMaxWidth = 20;  // effects of one level
constexpr int kBlockThreads = 256;

// Consecutive runs of items.
struct Slices {
  int items, length;

  GPUBAYES_FN int count() const { return (items - 1) / length + 1; }
  GPUBAYES_FN int begin(int slice) const { return slice * length; }
  GPUBAYES_FN int end(int slice) const { return begin(slice) + min(length, items - begin(slice)); }
};

// Vectors of quads, one after another.
struct Quads {
  double* first;
  Index items;

  GPUBAYES_FN double* operator[](Index vector) const { return first + vector * items * kChains; }
  GPUBAYES_FN double* at(Index vector, Index item) const {
    return (*this)[vector] + item * kChains;
  }
};

// [tile][column][item in the tile]. One of the pointers is null.
struct Tiles {
  const double* doubles;
  const float* floats;
  int columns;
};

// One column of random effects. A null `z` is all ones.
struct Effect {
  const int* level;
  const double *z, *values;
};

// Each row's linear predictor, log likelihood and score.
struct Rows {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 4};

  // The sums, of which the last is followed by the rest of the gradient.
  enum Sum { kLogLik, kAuxSlope, kGradient };
  // A `family` whose score is response - weight * predictor.
  static constexpr int kWorking = -1;

  Slices slices;
  int family;
  Tiles design;
  const double *offset, *response, *weights;  // the first may be null
  const double* parameters;  // quads: the auxiliary parameter, its log, and the coefficients
  bool moved;                // whether `fixed` is stale
  double* fixed;             // the predictor without random effects
  const Effect* effects;
  int effect_count;
  double *scores, *log_liks;  // the last may be null
  bool with_gradient;
  Quads sums;
  // If `rate` is positive, these move that far towards the chains' mean curvature, and towards
  // their mean of score + curvature * predictor.
  double rate, *mean_curvature, *mean_response;

  GPUBAYES_FN int pieces() const { return slices.count(); }
  double seconds() const { return 1e-9 * slices.items * (10 + design.columns); }
};

// Positions `begin` to `end`, whose sum goes to the item `target`.
struct Range {
  int begin, end, target;
};

// Sums over each level's rows: of the score times each column, and then of the log likelihood.
struct Segments {
  static constexpr LaunchShape kShape{kBlockThreads, kWarp, 4};

  int count, positions, width;
  const Range* ranges;
  const int* rows;                  // by position
  const double* z;                  // [column][position], or null if the one column is all ones
  const double *scores, *log_liks;  // the last may be null
  Quads sums;

  GPUBAYES_FN int pieces() const { return count; }
  double seconds() const { return 2e-9 * positions * width; }
};

// Adds up the same ranges of several vectors.
struct Totals {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 4};

  int count, vectors;
  const Range* ranges;
  Quads from, to;

  GPUBAYES_FN int pieces() const { return count * vectors; }
  double seconds() const { return 0.5e-9 * vectors * static_cast<double>(from.items); }
};

// The levels of one grouping factor. See levels.h.
struct Levels {
  static constexpr LaunchShape kShape{kBlockThreads, kBlockThreads, 1};

  enum Stage { kLaunch, kLeap, kLand, kAnchor, kAnchorAfresh, kPlace, kPullBack };
  // kPullBack's sums. The gradient in the precision's triangle is followed by the coefficients'.
  enum Sum { kValue, kScaleSlope, kPrecisionSlope };

  Slices slices;
  Stage stage;
  int width;
  // Quads: the likelihood's scale, the prior precision's triangle, and the coefficients' change.
  const double* parameters;
  const double* curvature;  // [entry of the triangle][level]
  Tiles coupling;           // a matrix for each column in turn; no columns if there is none
  Quads effects, level_sums, anchor, white, scratch, sums;
  double *energy, *log_angle;
  U64 key, subsequence;
  U32 epoch;
  double most_log_angle, gain;
  bool climbing;

  GPUBAYES_FN int pieces() const { return slices.count(); }
  double seconds() const { return 1e-9 * slices.items * width * (20 * width + coupling.columns); }
};

}  // namespace gpubayes::glm
