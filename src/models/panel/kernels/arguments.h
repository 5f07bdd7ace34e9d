// The arguments that all of a panel's kernels take.
//
// Units are sorted by the size of their data and cut into tiles. A tile has one unit in each lane
// of a pack on the CPU, or of a warp on the GPU. The lane is the last index of every array, and a
// lane with no unit has zeros for all its features. A bin is a run of tiles whose units have about
// as much data, and so share one approximate curvature (minus the log likelihood's Hessian).
#pragma once

#include <cstdint>

#include "device/kernel.h"
#include "models/panel/kernels/dimensions.h"

namespace gpubayes::panel {

template <class Scalar>
struct State {
  Scalar* beta;            // [chain][tile][k][lane]
  Scalar* gradient;        // [chain][tile][k][lane]: of the log likelihood at beta
  double* log_likelihood;  // [chain][tile][lane]
};

// A signed coefficient is sign * exp(beta), or sign * softplus(beta).
template <class Scalar>
struct Sign {
  int coefficient;
  bool is_softplus;
  Scalar sign;
};

// This has compressed sparse rows.
template <class Scalar>
struct SparseMatrix {
  const int *starts, *columns;
  const Scalar* values;
};

// coded_rows.h describes these. There are no factors if the logit's rows are stored whole.
template <class Scalar>
struct LevelCodes {
  int numerics, factors, levels;
  const int* first_levels;      // [factor]
  const std::uint16_t* codes;   // [row][factor][lane][2]: the unchosen level, and the chosen one
  SparseMatrix<Scalar> coding;  // levels by k
  SparseMatrix<Scalar> transposed_coding;
  Scalar* scratch;  // [chain][tile][scratch_size()][lane]

  // A unit has a part-worth and a sum for each level, and a value for each row of a task.
  GPUBAYES_FN int scratch_size(int max_task_rows) const { return 2 * levels + max_task_rows; }
};

// whole_rows.h describes these. There are none beside level codes.
struct ByteColumns {
  int count;
  const char* is_byte;      // [k]
  const std::int8_t* data;  // [row][count][lane]
};
// Only packs of this size have them. Narrower ones lose more by converting than they gain.
constexpr int kByteColumnsPack = pack_bytes(Isa::kAvx512);

template <class Scalar>
struct Arguments : Dimensions {
  // The coefficients after this many are fixed. Every unit has a copy of them, which changes only
  // when a map from the population says so.
  int varying;
  int tiles, bins;
  const int* tile_bins;  // [tile]

  // These are the data. Each likelihood's header describes its own.
  const Scalar* data;
  const Index* tile_tasks;        // [tile + 1]: a tile's first task
  const Index* task_rows;         // [task + 1]: a task's first row
  const Scalar* unchosen_counts;  // [task][lane]: how many of the task's rows the lane has
  int max_task_rows;
  LevelCodes<Scalar> level_codes;
  ByteColumns byte_columns;
  const Scalar* task_weights;       // [task][lane]: its number of choices, or null if all have 1
  const Scalar* counted_contrasts;  // [tile][k][lane]: the rows' sum, weighted by their counts
  const Sign<Scalar>* signs;        // These leave out the price.
  int signed_count;
  int price;  // In WTP space this is the price's coefficient, and otherwise it is -1.
  const Scalar* covariates;  // [tile][regressor][lane]

  // A window of warm-up adds up the first two, and its end sets the others from them.
  Scalar* curvature_sum;        // [tile][triangle][lane]
  Scalar* state_sum;            // [tile][2 k][lane]: of beta and the gradient
  const Scalar* bin_curvature;  // [bin][k][k]
  Scalar* linear_term;          // [tile][k][lane]: the approximate log likelihood's gradient at 0
  // This is the inverse Cholesky factor of the unit's mass matrix, [tile][triangle][lane]. An exact
  // draw keeps that of its conditional precision here instead, and has one for each chain.
  Scalar* inverse_cholesky;

  State<Scalar> current, proposed;
  Scalar* log_likelihood_change;  // [chain][tile][lane]: the proposed less the current
  Scalar* label;                  // [chain][tile][lane]: the unit's component
  Scalar* log_step_size;          // [chain][tile][lane]: relative to the longest, so at most 0
  Scalar* error_sd;               // [chain][tile][lane]: of the linear model
  // These add up the sweeps after warm-up. The monitor is the acceptance probability or error SD.
  double* beta_sum;     // [chain][tile][k][lane]: of the coefficients, not of beta
  double* monitor_sum;  // [chain][tile][lane]

  // This lasts only for one launch. It is [piece][lane][vectors_size()] on the GPU, and
  // [piece][vectors_size()][lane] on the CPU.
  Scalar* scratch;

  // PopulationKernel computes these from the population.
  const Scalar* parameters;      // [chain][component][parameters_size()]
  const Scalar* transport_maps;  // [chain][component][bin][input][k]: to the change in beta
  const Scalar* switch_maps;     // [chain][component][bin][switch_size()]: only in a mixture
  const Scalar* corrections;     // [chain][component][bin][correction_size()], or null

  U64 key;
  U32 sweep;
  int leapfrog_steps;
  Scalar gain;           // This scales the adaptation of step sizes, and is 0 after warm-up.
  Scalar window_weight;  // This is 1 over the number of states in the window's sums.
  bool after_warmup;

  GPUBAYES_FN const Scalar* parameters_of(int chain, int component) const {
    return parameters + (Index{chain} * components + component) * parameters_size();
  }
};

}  // namespace gpubayes::panel
