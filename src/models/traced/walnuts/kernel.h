// The kernel of the local sampler, and the memory that it works on. docs/own-sampler.md has the
// algorithm.
//
// Each chain is a state machine. The graph's programs take one leapfrog step of every chain, each
// of its own size. This kernel then looks at the result, and sets up each chain's next step.
#pragma once

#include "device/kernel.h"
#include "expr/instructions.h"
#include "mcmc/step_size.h"
#include "models/traced/outcome.h"

namespace gpubayes::traced::walnuts {

// An orbit has at most 2^kMaxDepth points, and a macro step at most 2^kMaxHalvings micro steps.
constexpr int kMaxDepth = 10, kMaxHalvings = 10;

// Each chain has these vectors. A point is a position, a gradient, a momentum and a displacement.
// A mark is only the last two, and a choice only the first two.
enum Part { kPosition, kGradient, kMomentum, kDisplacement, kParts };
constexpr int kPoints = 3, kChosen = kPoints * kParts, kCandidate = kChosen + 2;
constexpr int kFirstMarks = kCandidate + 2, kLastMarks = kFirstMarks + 2 * kMaxDepth;
constexpr int kVectors = kLastMarks + 2 * kMaxDepth;

// These stay the same from one restart of the chains to the next.
struct Tuning {
  int repeats;  // A sweep has this many trajectories.
  bool adapting;
  int adapted_from;  // The gain of the step sizes decays from this sweep.
  StepSizeRule rule;
};

// A chain that is zero but for its sweep has yet to read its state.
struct Chain {
  enum Phase { kUnread, kIdle, kForward, kBackward };
  struct Point {
    int vectors;  // It is the first of the point's vectors.
    double energy, log_density;
  };

  Phase phase;
  int sweep, repeat;
  U32 uniforms;  // It counts those drawn in this sweep.
  double outcome[Outcome::kCount];

  // The orbit grows at its front by a subtree of 2^depth points, of which it has `leaves`.
  Point front, back, next, candidate;
  int depth, leaves, orbit_micro_steps, subtree_micro_steps;
  double macro_step;  // It is negative while the front goes back in time.
  double initial_energy, orbit_log_weight, subtree_log_weight;
  double acceptance_sum, macro_steps;
  bool diverged;

  // An attempt crosses one macro step in 2^halvings micro steps.
  int halvings, forward_halvings, micro_steps;
  double lowest_energy, highest_energy;
  bool hit_spike;  // The last attempt forwards failed badly, at a higher density than it began at.
};

struct Memory {
  expr::Arguments graph;
  int width, size;
  expr::Array position, gradient, log_density, momentum, step_factor;  // These are the trial's.
  // The current position, its gradient and the outcome follow each other from this offset. The ring
  // has a copy of them for each of `slots` sweeps.
  Index current;
  double* ring;
  int slots;

  Chain* chains;
  double* vectors;
  int* sweeps_done;
  const int* sweep_limit;  // A chain waits at the start of this sweep.

  GPUBAYES_FN int chain_count() const { return graph.groups * width; }
  GPUBAYES_FN Index slot_doubles() const {
    return (2 * Index{size} + Outcome::kCount) * chain_count();
  }
  GPUBAYES_FN double* slot(Index sweep) const { return ring + sweep % slots * slot_doubles(); }
};

// A piece is a chain. On the GPU, `threads` share its coordinates.
template <int threads>
struct Advance {
  static constexpr LaunchShape kShape{threads == kWarp ? 4 * kWarp : threads, threads, 0,
                                      kAnyPieces, false};

  Memory memory;
  Tuning tuning;

  GPUBAYES_FN Index pieces() const { return memory.chain_count(); }
  double seconds() const { return (50e-9 + 10e-9 * memory.size) * memory.chain_count(); }
};

constexpr int kBlock = 256;

}  // namespace gpubayes::traced::walnuts
