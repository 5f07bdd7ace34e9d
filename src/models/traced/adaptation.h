// Warm-up adapts the step size, the trajectory length and the mass matrix, from all chains. It
// changes from the shared sampler to the local one if it finds a hazard.
#pragma once

#include "mcmc/step_size.h"
#include "models/traced/history.h"
#include "models/traced/inverse_mass.h"
#include "models/traced/local_sampler.h"
#include "models/traced/mixing.h"
#include "models/traced/stuck_chains.h"
#include "models/traced/tail_jumps.h"
#include "models/traced/tail_reach.h"
#include "models/traced/tail_tally.h"

namespace gpubayes::traced {

// A hazard makes one step size and one trajectory length unsafe. The numbers are stored in fits,
// and R/sample-trajectories.R has words for them.
enum class Hazard { kNone, kSharpBends, kHeavyTail, kLongTrajectories, kSlowEnergy, kCount };

class Adaptation {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // The chains must be at their starts. Chain c has start c % `starts`.
  Adaptation(CompiledGraph& compiled, const Dynamics& dynamics, Index warmup, double target,
             int starts);

  double step_size() const { return std::exp(log_step_); }
  arma::rowvec sampling_log_steps() const;  // It has each chain's, after warm-up.
  double mean_leapfrog_steps(Index sweep) const;
  Dynamics::Program leapfrog() const {
    return has_low_rank_ ? Dynamics::kLowRankLeapfrog : Dynamics::kLeapfrog;
  }

  Hazard hazard() const { return hazard_; }
  bool is_local() const { return hazard_ != Hazard::kNone; }
  int repeats() const { return repeats_; }           // A sweep has this many trajectories.
  const TailJumps& jumps() const { return jumps_; }  // They end each sweep.
  // This sets the local sampler up from that sweep, in a run of `sweeps`.
  LocalSampler::Window begin_window(Index sweep, Index sweeps);

  // If this is true, the sweep should run a StuckChainTest.
  bool suspects_stuck_chains(Index sweep) const;
  void restart_stuck_chains(const StuckChainTest& test);

  // Call this after each sweep of warm-up.
  void adapt(Index sweep);
  // Call this after each later one.
  void watch_tails(Index sweep);
  bool missed_heavy_tail() const { return missed_heavy_tail_ || reach_.falls_short(); }

  void archive(Archive& archive);
  // A state in format 1 lacks these fields, and so has the shared sampler.
  void archive_choice(Archive& archive);

 private:
  // This floor only keeps the step size of a chain that never moves from underflowing.
  static constexpr double kMinLogStep = -80;

  void adapt_chain_steps(const arma::rowvec& ratios, bool last);
  void adapt_shared_step(const arma::rowvec& ratios, Index sweep);
  void average_step(Index sweep);
  bool step_has_settled(Index sweep) const;
  Index sweeps_since_change(Index sweep) const;
  void fit_mass(Index sweep);
  void upload_mass();

  // These are in hazards.cpp.
  void raise_target_if_divergent(const arma::rowvec& ratios, Index sweep);
  bool has_enough_points(Index sweep) const;
  Hazard find_hazard(const arma::rowvec& ratios, Index sweep);
  void change_to_local(Index sweep);
  void find_strays();
  void choose_repeats();

  // These are in tail_adaptation.cpp.
  void record_points(Index sweep);
  std::vector<Tail> search_tails(Index sweep);
  void adapt_to_tails(Index sweep);
  std::vector<Tail> slow_tails(std::vector<Tail> tails) const;

  CompiledGraph* compiled_;
  const Dynamics* dynamics_;
  int starts_;
  Index warmup_;
  Index shared_from_;  // From this sweep on, the chains share one step size.
  Index judged_from_;  // From this one on, their positions are taken for draws.
  Index last_fit_, next_fit_, fitted_at_ = 0;  // These are sweeps that fit the mass matrix.

  double given_target_;
  StepSizeRule rule_;
  arma::rowvec chain_log_steps_;
  double log_step_, log_step_sum_ = 0, log_step_count_ = 0;

  double near_divergences_ = 0;  // It counts those before the target was raised.
  double divergences_ = 0;       // It counts those after.
  bool target_raised_ = false, watching_tails_ = true, missed_heavy_tail_ = false;
  Hazard hazard_ = Hazard::kNone;
  Index local_from_ = 0;
  int repeats_ = 1;
  arma::rowvec strays_;  // It is 1 for a chain that keeps its own step size, and otherwise 0.
  Mixing mixing_;        // It follows the log density, and the local sampler's position too.

  InverseMass inverse_mass_;
  bool has_low_rank_ = false;
  History history_;
  TailTally tally_;
  TailJumps jumps_;
  TailReach reach_;
};

}  // namespace gpubayes::traced
