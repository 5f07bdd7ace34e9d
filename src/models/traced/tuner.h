// Warm-up: the step, the trajectory's length and the metric, from all chains together.
#pragma once

#include <deque>

#include "models/traced/dynamics.h"
#include "models/traced/mass_survey.h"
#include "models/traced/metric.h"

namespace gpubayes::hmc {

class Tuner {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // The chains are at their starts. Chain c has start c % `starts`.
  Tuner(Machine& machine, const Dynamics& dynamics, Index warmup, double target, int starts);

  double step() const { return std::exp(log_step_); }
  // The mean number of steps in a trajectory.
  double steps(Index sweep) const;
  bool tilted() const { return tilted_; }

  // Whether that sweep should survey the chains' regions, as mass_survey.h does.
  bool suspects_stuck_chains(Index sweep) const;
  void restart_stuck_chains(const MassSurvey& survey);

  // Call after each sweep of warm-up.
  void learn(Index sweep);
  void archive(Archive& archive);

 private:
  struct Sample {  // NOLINT(bugprone-exception-escape)
    Index sweep;
    arma::mat positions, gradients;
  };

  void learn_own_steps(const arma::rowvec& chances, bool last);
  void learn_shared_step(const arma::rowvec& chances, Index sweep);
  void heed_outliers(const arma::rowvec& chances, Index sweep);
  void record(Index sweep);
  void refit(Index sweep);
  void send_metric();

  Machine* machine_;
  const Dynamics* dynamics_;
  Index warmup_, shared_from_, last_fit_, next_fit_, fitted_at_ = 0;
  double target_;
  int starts_;
  Metric metric_;
  bool tilted_ = false;
  arma::rowvec log_steps_;  // each chain's own, until they share one
  double log_step_, step_total_ = 0, step_count_ = 0;
  double least_log_step_ = -80, outliers_ = 0;
  bool cautious_ = false;
  std::deque<Sample> samples_;
  double credit_ = 0;
};

}  // namespace gpubayes::hmc
