// The host's side of the local sampler. Chains run ahead of each other, and leave each sweep's
// result in a ring. The host takes the sweeps from it in order, so to the rest of the sampler the
// chains seem to be in step. Random numbers are keyed by chain and sweep, so the draws do not
// depend on how far a chain was ahead.
#pragma once

#include "models/traced/dynamics.h"
#include "models/traced/pacing.h"
#include "models/traced/walnuts/kernel.h"

namespace gpubayes::traced {

class LocalSampler {
 public:
  // The tuning and the mass matrix must stay as they are until the sweep `end`.
  struct Window {
    walnuts::Tuning tuning;
    Index first, end;
    Dynamics::Program leapfrog;
    bool in_lockstep;  // No chain runs ahead, so the host may move them between sweeps.
  };

  LocalSampler(CompiledGraph& compiled, const Dynamics& dynamics);

  bool covers(Index sweep) const { return sweep < end_; }
  // The chains go on from their current state.
  void restart(const Window& window);
  // This makes that sweep's result the current state, unless the deadline comes first.
  bool sweep(Index number, Deadline deadline);
  // Call this after moving chains that are in lockstep.
  void reread_chains();
  // This runs the report on the current state, and leaves the trajectories as they were.
  void report();

 private:
  void advance_chains(const walnuts::Tuning& tuning);

  CompiledGraph* compiled_;
  const Dynamics* dynamics_;
  walnuts::Memory memory_{};
  double* trial_positions_;
  Recording tick_;  // It is one leapfrog step of every chain.
  Pacing pacing_;
  std::vector<int> sweeps_done_;
  Index end_ = 0, finished_ = 0;  // All chains have made `finished_` sweeps.
  bool in_lockstep_ = false;
};

}  // namespace gpubayes::traced
