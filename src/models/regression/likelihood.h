// Four chains' passes over the rows.
//
// Warm-up averages each row's curvature w, and its t = score + w * predictor. The working score
// t - w * predictor is then that of a fixed quadratic close to the log likelihood. The moves use it
// only to propose, so it affects their speed and not their target.
#pragma once

#include "models/regression/data.h"

namespace gpubayes::glm {

class Likelihood {
 public:
  enum Output { kScores = 0, kLogLiks = 1, kGradient = 2, kWorking = 4 };

  Likelihood(const Model& model, const Data& data, Queue& queue);

  // Leaves each row's score, and whatever else `outputs` names, at the device's random effects.
  // Nothing is multiplied by the family's scale.
  void pass(const arma::mat& beta, const arma::rowvec& log_aux, int outputs);
  // The last pass's sums, in the order of Rows::Sum.
  arma::mat totals();

  // Adds this state to the next quadratic.
  void measure(const arma::mat& beta, const arma::rowvec& log_aux);
  // Starts to use that quadratic, and returns its w.
  std::vector<double> freeze();
  // The quadratic if it is `in_use`, and while `adapting` the next. If it loads one, returns its w.
  std::vector<double> archive(Archive& archive, bool adapting, bool in_use);

  Quads effects(int grouping) const { return effects_[grouping]; }
  const double* scores() const { return task_.scores; }
  const double* log_liks() const { return task_.log_liks; }

 private:
  std::vector<double> weights() const;

  Queue* queue_;
  Adder adder_;
  Rows task_;
  std::vector<Quads> effects_;
  arma::mat parameters_;  // as last sent
  double *working_weights_, *working_response_;
  int measured_ = 0;
  bool with_gradient_ = false;
};

}  // namespace gpubayes::glm
