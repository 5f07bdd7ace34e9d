// Likelihood launches a chain group's passes over the rows.
//
// Warm-up averages each row's curvature w, and its t = score + w * predictor. These are the working
// weight and the weighted working response of iteratively reweighted least squares. The working
// score t - w * predictor is then the score of a fixed quadratic approximation to the log
// likelihood. The moves use it only in proposals, so it affects their speed and not their target.
#pragma once

#include "mcmc/archive.h"
#include "models/regression/data.h"
#include "models/regression/slice_sums.h"

namespace gpubayes::regression {

class Likelihood {
 public:
  enum Output { kScores = 0, kLogLiks = 1, kGradient = 2, kWorking = 4 };

  Likelihood(const Model& model, const DeviceData& data, Queue& queue);

  // Computes each row's score, and whatever else `outputs` names, at the random effects that are on
  // the device. Nothing is multiplied by the likelihood's scale.
  void pass(const arma::mat& beta, const arma::rowvec& log_aux, int outputs);
  // Returns the last pass's sums, in the order of RowKernel::Sum.
  arma::mat totals();

  // Adds this state to the averages for the next approximation.
  void accumulate_curvature(const arma::mat& beta, const arma::rowvec& log_aux);
  // Starts to use that approximation, and returns its weights.
  std::vector<double> adopt_approximation();
  // Archives the approximation if it is `in_use`, and while `adapting` the next one too. If it
  // loads an approximation, it returns its weights.
  std::vector<double> archive(Archive& archive, bool adapting, bool in_use);

  ChainVectors effects(int grouping) const { return effects_[grouping]; }
  const double* scores() const { return kernel_.scores; }
  const double* log_liks() const { return kernel_.log_liks; }

 private:
  std::vector<double> weights() const;

  Queue* queue_;
  SliceSums slice_sums_;
  RowKernel kernel_;
  std::vector<ChainVectors> effects_;
  arma::mat parameters_;  // These are the ones on the device.
  double *working_weights_, *working_response_;
  int accumulated_ = 0;
  bool with_gradient_ = false;
};

}  // namespace gpubayes::regression
