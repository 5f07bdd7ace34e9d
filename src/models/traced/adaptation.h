// Warm-up adapts the step size, the trajectory length and the mass matrix, from all chains.
#pragma once

#include <deque>

#include "mcmc/step_size.h"
#include "models/traced/dynamics.h"
#include "models/traced/inverse_mass.h"
#include "models/traced/stuck_chains.h"

namespace gpubayes::traced {

class Adaptation {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // The chains must be at their starts. Chain c has start c % `starts`.
  Adaptation(CompiledGraph& compiled, const Dynamics& dynamics, Index warmup, double target,
             int starts);

  double step_size() const { return std::exp(log_step_); }
  double mean_leapfrog_steps(Index sweep) const;
  bool has_low_rank() const { return has_low_rank_; }

  // If this is true, the sweep should run a StuckChainTest.
  bool suspects_stuck_chains(Index sweep) const;
  void restart_stuck_chains(const StuckChainTest& test);

  // Call this after each sweep of warm-up.
  void adapt(Index sweep);
  void archive(Archive& archive);

 private:
  struct Sample {  // NOLINT(bugprone-exception-escape)
    Index sweep;
    arma::mat positions, gradients;
  };

  void adapt_chain_steps(const arma::rowvec& ratios, bool last);
  void adapt_shared_step(const arma::rowvec& ratios, Index sweep);
  void raise_target_if_divergent(const arma::rowvec& ratios, Index sweep);
  Index sweeps_since_change(Index sweep) const;
  void record_sample(Index sweep);
  void fit_mass(Index sweep);
  void upload_mass();

  CompiledGraph* compiled_;
  const Dynamics* dynamics_;
  int starts_;
  Index warmup_;
  Index shared_from_;  // From this sweep on, the chains share one step size.
  Index last_fit_, next_fit_, fitted_at_ = 0;  // These are sweeps that fit the mass matrix.

  StepSizeRule rule_;
  arma::rowvec chain_log_steps_;
  double log_step_, log_step_sum_ = 0, log_step_count_ = 0;
  double near_divergences_ = 0;
  bool target_raised_ = false;

  InverseMass inverse_mass_;
  bool has_low_rank_ = false;
  std::deque<Sample> samples_;
  double groups_due_ = 0;  // It carries the fraction of a chain group that is yet to be recorded.
};

}  // namespace gpubayes::traced
