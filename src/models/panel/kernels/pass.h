// The arguments of the kernels for a panel: units, such as respondents, with coefficients of their
// own that come from a mixture of normals.
//
// Units are sorted by the size of their data and cut into tiles, one unit a lane. The lane is the
// last index of every array. A lane with no unit has zeros for all its features.
#pragma once

#include "device/kernel.h"
#include "gpubayes/linalg/extent.h"

namespace gpubayes::panel {

constexpr int kMaxCoefficients = 128;
constexpr int kMostInRegisters = 24;  // on the GPU

enum class Likelihood { kLogit, kLinear };

enum class Stage {
  // For each unit of each chain:
  kUpdate,   // move the coefficients, given the population
  kLabel,    // move between components
  kPropose,  // carry the coefficients along with a proposed population
  kAccept,   // take that proposal, in the components that accepted it, and record
  // For each unit:
  kMeasure,  // add each chain's state to the likelihood's mean curvature and slope
  kMetric,   // turn those sums into a mass matrix and an anchor, and clear them
  // For each slice of tiles:
  kMoments
};

struct Shape {
  int k;           // coefficients
  int regressors;  // 1, and then the unit's covariates
  int components, chains;

  // A unit's features, in order: regressors, anchor, coefficients, gradient, and the change in log
  // likelihood. The first three are the inputs of the transport map.
  GPUBAYES_FN int inputs() const { return regressors + 2 * k; }
  GPUBAYES_FN int features() const { return inputs() + k + 1; }
  GPUBAYES_FN int map_size() const { return inputs() * k; }
  // A map from beta to its standard score, a map back, and the log determinant of the first.
  GPUBAYES_FN int jump_size() const { return 2 * map_size() + 1; }

  // A component's record: its regression ([regressor][k]), its precision, log(weight) plus half the
  // precision's log determinant, and 1 if it accepted the last proposal.
  GPUBAYES_FN int precision_at() const { return regressors * k; }
  GPUBAYES_FN int log_scale_at() const { return precision_at() + triangle(k); }
  GPUBAYES_FN int accepted_at() const { return log_scale_at() + 1; }
  GPUBAYES_FN int record_size() const { return accepted_at() + 1; }
};

// Sums of products of features are made in squares, named by their first row and column.
struct Patch {
  int row, column;
};
constexpr int kPatchSide = 6;
constexpr int kPatchSums = kPatchSide * kPatchSide;

template <class Scalar>
struct State {
  Scalar* beta;            // [chain][tile][k][lane]
  Scalar* gradient;        // [chain][tile][k][lane]: of the log likelihood at beta
  double* log_likelihood;  // [chain][tile][lane]
};

// A signed coefficient is sign * exp(beta).
template <class Scalar>
struct Sign {
  int coefficient;
  Scalar sign;
};

template <class Scalar>
struct Pass : Shape {
  // Tiles differ in their amounts of data, so a CPU thread takes one at a time.
  static constexpr LaunchShape kShape{128, kWarp, 0, 1};

  Stage stage;
  Likelihood likelihood;
  int tiles;

  // models/panel/kernels/logit.h and models/panel/kernels/linear.h describe their data.
  const Scalar* data;
  const Index* tile_tasks;  // [tile + 1]: a tile's first task
  const Index* task_rows;   // [task + 1]: a task's first row
  const Scalar* rivals;     // [task][lane]: how many of the task's rows the lane has
  const Sign<Scalar>* signs;
  int signed_count;
  const Scalar* covariates;  // [tile][regressor][lane]

  // Units with about as much data form a bin, and share an approximate curvature.
  int bins;
  const int* tile_bins;
  const Scalar* bin_curvature;  // [bin][k][k]

  Scalar* curvature;  // [tile][triangle][lane]: summed
  Scalar* measured;   // [tile][2 k][lane]: beta and the gradient, summed
  Scalar* anchor;     // [tile][k][lane]: the gradient at 0 of the approximate log likelihood
  // The inverse Cholesky factor of the logit's mass matrix, [tile][triangle][lane]. The linear
  // model has one for each chain.
  Scalar* whitener;

  State<Scalar> current, proposed;
  Scalar* change;       // [chain][tile][lane]: the proposed log likelihood less the current
  Scalar* label;        // [chain][tile][lane]: the unit's component
  Scalar* log_step;     // [chain][tile][lane]: <= 0, relative to the logit's longest step
  Scalar* error_sd;     // [chain][tile][lane]: of the linear model
  double* beta_sum;     // [chain][tile][k][lane]: over recorded sweeps, signs applied
  double* monitor_sum;  // [chain][tile][lane]: the logit's acceptance, or the error SD

  const Scalar* records;  // [chain][component][record]
  const Scalar* maps;     // [chain][component][bin][input][k]: the transport's change in beta
  const Scalar* jumps;    // [chain][component][bin][jump]: only in a mixture
  // [chain][component][bin][triangle], or null: see models/panel/kernels/mass_correction.h
  const Scalar* corrections;

  int slices, patches;
  const int* slice_tiles;         // [slice + 1]: a slice's first tile. It lies within one bin
  const Patch* corners;           // [patch]
  const Scalar* summed_gradient;  // that of `current` or of `proposed`
  double* moments;                // [chain][component][slice][patch][kPatchSums]

  U64 key;
  U32 sweep;
  int steps;              // leapfrog steps
  Scalar adaptation;      // the gain on log_step; 0 after warm-up
  Scalar measure_weight;  // 1 / the number of states measured
  bool recording;

  // A piece is a tile, or in Stage::kMoments a slice for one component of one chain.
  GPUBAYES_FN int pieces() const {
    return stage == Stage::kMoments ? slices * chains * components : tiles;
  }
  // A patch of one tile takes about 20 ns. The other stages are always worth a team of threads.
  double seconds() const {
    return stage == Stage::kMoments ? 20e-9 * tiles * chains * components * patches : 1e-3;
  }

  GPUBAYES_FN const Scalar* record(int chain, int component) const {
    return records + (Index{chain} * components + component) * record_size();
  }
  GPUBAYES_FN Index group_bin(int chain, int component, int bin) const {
    return (Index{chain} * components + component) * bins + bin;
  }
  // `group` is chain * components + component.
  GPUBAYES_FN Index patch_at(int group, int slice, int patch) const {
    return ((Index{group} * slices + slice) * patches + patch) * kPatchSums;
  }
};

// Each chain has 2^40 subsequences: two for each unit, and the last two for the population.
GPUBAYES_FN constexpr U64 subsequence(int chain, Index slot) {
  return (static_cast<U64>(chain) << 40) + slot;
}
constexpr Index kLabelSlots = Index{1} << 39;
constexpr Index kPopulationSlot = (Index{1} << 40) - 1;

}  // namespace gpubayes::panel
