// The arguments of the hierarchical logit's kernels.
//
// Respondents are sorted by the shape of their data and cut into tiles, one respondent a lane.
// The lane is the last index of every array. Alternatives are stored as contrasts: each unchosen
// one (a rival) minus the chosen one, so a task's likelihood is 1 / (1 + sum exp(contrast' beta)).
#pragma once

#include "gpubayes/math/lanes.h"

namespace gpubayes::hmnl {

constexpr int kMaxCoefficients = 128;
constexpr int kMostInRegisters = 24;  // on the GPU

enum class Stage {
  kUpdate,     // one Hamiltonian move for each respondent of each chain
  kMoments,    // sums over respondents, for the population's draw
  kCurvature,  // add the negative Hessians of the likelihood at each chain's state
  kMetric      // turn the summed curvature into mass matrices, and clear it
};

// Symmetric and triangular matrices hold their lower triangle, row by row.
GPUBAYES_FN constexpr int triangle(int rows) { return rows * (rows + 1) / 2; }

// Moments are summed in square patches of the matrix, each followed by the sums of its rows.
constexpr int kPatch = 4;
constexpr int kPatchSums = kPatch * kPatch + kPatch;
GPUBAYES_FN constexpr int patches(int k) { return triangle((k + kPatch - 1) / kPatch); }

template <class Scalar>
struct Pass {
  Stage stage;
  int k;  // coefficients
  int chains, tiles, slices;

  const Index* tile_tasks;  // [tile + 1]: a tile's first task
  const Index* task_rows;   // [task + 1]: a task's first row
  const Scalar* rivals;     // [task][lane]: how many of the task's rows the lane has
  const Scalar* contrasts;  // [row][k][lane]
  const Scalar* present;    // [tile][lane]: 1 for a respondent, 0 for padding

  Scalar* curvature;  // [tile][triangle][lane]
  Scalar* whitener;   // [tile][triangle][lane]: inverse Cholesky factor of the mass matrix

  Scalar* beta;            // [chain][tile][k][lane]
  Scalar* gradient;        // [chain][tile][k][lane]: of the log likelihood at beta
  double* log_likelihood;  // [chain][tile][lane]
  Scalar* log_step;        // [chain][tile][lane]: <= 0, relative to the longest step
  double* beta_sum;        // [chain][tile][k][lane]: over recorded sweeps
  double* accept_sum;      // [chain][tile][lane]

  const Scalar* population;  // [chain][k + triangle]: the mean, then the precision
  double* moments;           // [slice][chain][patch][kPatchSums]: of beta - mean

  U64 key;
  U32 sweep;
  int steps;                // leapfrog steps
  Scalar adaptation;        // the gain on log_step; 0 after warm-up
  Scalar curvature_weight;  // 1 / the number of Hessians summed
  bool recording;
};

// Each chain has 2^40 subsequences: one for each respondent, and the last for the population.
GPUBAYES_FN constexpr U64 subsequence(int chain, Index slot) {
  return (static_cast<U64>(chain) << 40) + slot;
}
constexpr Index kPopulationSlot = (Index{1} << 40) - 1;

}  // namespace gpubayes::hmnl
