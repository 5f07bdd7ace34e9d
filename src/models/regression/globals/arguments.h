// These are the arguments of the kernels that move the globals or keep a chain group's records.
//
// A piece of a move's kernel is done by a team, as in mcmc/dense/algebra.h. Every matrix has a
// column for each chain, unless its comment says otherwise.
#pragma once

#include "models/regression/globals/globals.h"

namespace gpubayes::regression {

// These kernels are mostly scalar code, so the CPU compiles them for one instruction set. On the
// GPU a team has its own launch, which takes nothing from the shape.
constexpr LaunchShape kTeamShape{0, 1, 0, 1, false};
constexpr LaunchShape kElementShape{kBlockThreads, 1, 0, kAnyPieces, false};

struct TickKernel {
  static constexpr LaunchShape kShape = kElementShape;

  Tick value;
  Tick* tick;

  GPUBAYES_FN static int pieces() { return 1; }
  static double seconds() { return 0; }
};

// Every move of the globals has these. Its `slot` keeps its random numbers apart from the others'.
struct GlobalMove {
  Globals globals;
  const Tick* tick;
  int slot;

  // Each `purpose` gives a lane up to kBlocks pairs of random numbers.
  GPUBAYES_FN Stream<double> stream(Index item, int chain, int purpose) const {
    constexpr U32 kPurposes = 128, kBlocks = 128;
    return tick->stream<double>(Tick::kGlobalMoves, item * kChains + chain)
        .ahead((slot * kPurposes + purpose) * kBlocks);
  }
};

// This kernel runs the given stages of a transport move, in the order of their list. With no
// stage it only publishes the next point. See transport.h.
struct TransportKernel : GlobalMove {
  static constexpr LaunchShape kShape = kTeamShape;

  enum Stage : unsigned {
    kStart = 1U << 0,     // The next point is the globals.
    kEvaluate = 1U << 1,  // The last pass's sums give the next point's density and gradient.
    kAdopt = 1U << 2,     // The next point becomes the current one.
    kDrawMomentum = 1U << 3,
    kKick = 1U << 4,
    kEndTrajectory = 1U << 5,
    kTestProposal = 1U << 6,
    kDrift = 1U << 7,
    kPropose = 1U << 8,  // This is a Metropolis proposal for one row of the position.
    kFinish = 1U << 9    // The current point becomes the next one, and the globals.
  };

  // These are one chain's numbers.
  struct Chain {
    double log_density, next_log_density;
    double half_kick, drift, uniform, initial_log_joint;
    // These belong to the next point: its first auxiliary parameter, the likelihood's scale, and
    // its theta if that is sheared.
    double log_aux, scale, log_sd;
  };

  unsigned stages;
  int row, proposal;  // `proposal` counts the move's Metropolis proposals.
  double proposal_scale;

  int grouping, levels;        // `grouping` is -1 if there is none.
  int columns, aux, thetas;    // These count the three parts of the position.
  int first_coupled, coupled;  // The effects follow so many of the coefficients, from that one on.
  bool sheared;
  Chain* chains;
  dense::Matrix position, gradient, next, next_gradient, momentum, work;
  // These are the inverse of the mass matrix's lower Cholesky factor, and its transpose.
  dense::Matrix whitening, whitening_transposed;
  // These are RowKernel's and LevelKernel's parameters, and the totals of their sums.
  double *row_parameters, *level_parameters;
  const double *row_sums, *level_sums;
  double* accept_prob;  // This is the mean over the chains, for the last trajectory.

  GPUBAYES_FN static int pieces() { return 1; }
  static double seconds() { return 0; }
};

// This kernel runs one stage of the scale move. See scale.h.
struct ScaleKernel : GlobalMove {
  static constexpr LaunchShape kShape = kTeamShape;

  enum Stage { kStart, kPropose, kTest };

  Stage stage;
  // These have a value for each chain. The effects are to be multiplied by `factors`.
  double *log_ratios, *log_factors, *factors;
  double *log_step_size, *row_parameters;
  const double* row_sums;

  GPUBAYES_FN static int pieces() { return 1; }
  static double seconds() { return 0; }
};

// Each of these columns of x lies in the span of a grouping factor's effects. Column `columns[s]`
// is z times column s of `combinations`, times a multiplier for each level. A unit change of its
// coefficient changes its predictor's `first` coefficient by `intercept_changes[s]` as well.
struct AliasedColumns {
  int grouping, count, first;
  const int* columns;
  const double* intercept_changes;
  dense::Matrix combinations, gram;  // The second is the cross product of the multipliers.
  RowMatrix multipliers;
};

// This kernel draws the change in the aliased coefficients, with a piece for each chain. See
// translation.h.
struct AliasedKernel : GlobalMove {
  static constexpr LaunchShape kShape = kTeamShape;

  AliasedColumns aliased;
  // These are interleaved, by column of z and then by aliased column. The first has the sums of
  // multipliers times effects. The effects are to lose the multipliers times the second.
  const double* sums;
  double* changes;
  dense::Matrix memory;

  GPUBAYES_FN static int memory_size(int count, int width) {
    return dense::elimination_size(count) + count * (count + width + 3) + 1;
  }
  GPUBAYES_FN static int pieces() { return kChains; }
  double seconds() const { return 1e-9 * aliased.count * aliased.count * aliased.count; }
};

// These are the rows whose level of the parent factor is not their child level's main parent. An
// entry stands for a row in the list of one of its two parents, and a part for some of a parent's
// entries.
struct Crossings {
  int count, parts;  // The rows are padded with others of no weight.
  const int *rows, *parents, *main_parents;
  const double *z, *response, *weights;
  const int *part_starts, *entry_starts, *entries;  // They go from parent to part, entry and row.
  const double* entry_z;                            // This is negated in the main parent's list.
};

// Each of the child's levels has a main parent. The parent's `column` of z is the child's
// `child_column` times a multiplier for each of the child's levels.
struct NestedColumn {
  int parent, child, column, child_column;
  const double* squares;  // Each parent has the sum of its children's squared multipliers.
  Crossings crossings;
};

// This kernel moves a parent's effects against its children's, with a piece for each chain. See
// nesting.h.
struct NestedKernel : GlobalMove {
  static constexpr LaunchShape kShape = kTeamShape;

  NestedColumn nested;
  // The second has each parent's sums of its children's multipliers times their effects.
  ChainVectors effects, child_sums;
  double* changes;  // The children are to lose their multipliers times these interleaved values.
  // These serve the crossing rows. `curvatures` has each parent's sum over its entries.
  Predictor predictor;
  const double* curvatures;
  dense::Matrix memory;

  GPUBAYES_FN static Index memory_size(Index levels, const Crossings& crossings) {
    return 5 * levels + 3 * Index{crossings.count} + crossings.parts;
  }
  GPUBAYES_FN static int pieces() { return kChains; }
  double seconds() const {
    return 2e-7 * static_cast<double>(effects.items + nested.crossings.count);
  }
};

// This kernel reports a factor's effects on the formula's columns, and adds them to their sums. A
// piece is a level.
struct SummaryKernel {
  static constexpr LaunchShape kShape = kElementShape;

  int levels, width, chains;
  bool first;           // If so, this draw is the origin.
  const double* basis;  // This is Grouping::basis, or null.
  ChainVectors effects;
  double* reported;  // The layout is [chain][column][level], and the rest have one chain's.
  // The sums are of deviations from the origin, so that the variance keeps its digits.
  double *origin, *sums, *squares;

  GPUBAYES_FN int pieces() const { return levels; }
  double seconds() const { return 2e-9 * levels * width * (width + kChains); }
};

}  // namespace gpubayes::regression
