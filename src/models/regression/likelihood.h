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
  enum Output {
    kScores = 0,
    kLogLiks = 1,
    kGradient = 2,
    kWorking = 4,          // The working scores take the place of the scores.
    kWorkingScores = 8,    // They go beside the scores.
    kTotals = 16,          // The sums are added up on the device.
    kNewCoefficients = 32  // This must be given unless they are those of the last pass.
  };

  Likelihood(const Model& model, const DeviceData& data, Queue& queue);

  // Computes each row's score, and whatever else `outputs` names, at the parameters and the random
  // effects that are on the device. Nothing is multiplied by the likelihood's scale.
  void pass(int outputs);
  // Makes a pass at the host's parameters, and returns its sums in the order of RowKernel::Sum.
  arma::mat totals_at(const arma::mat& beta, const arma::rowvec& log_aux, int outputs);

  // Adds this state to the averages for the next approximation.
  void accumulate_curvature(const arma::mat& beta, const arma::rowvec& log_aux);
  // Starts to use that approximation, and returns its weights.
  std::vector<double> adopt_approximation();
  // Archives the approximation if it is `in_use`, and while `adapting` the next one too. If it
  // loads an approximation, it returns its weights.
  std::vector<double> archive(Archive& archive, bool adapting, bool in_use);

  ChainVectors effects(int grouping) const { return effects_[grouping]; }
  // These are the arrays on the device.
  const RowKernel& arrays() const { return kernel_; }
  const double* totals() const { return slice_sums_.totals(); }

 private:
  void send_parameters(const arma::mat& beta, const arma::rowvec& log_aux);
  int count_sums(int outputs) const;
  std::vector<double> weights() const;

  Queue* queue_;
  SliceSums slice_sums_;
  RowKernel kernel_;
  std::vector<ChainVectors> effects_;
  double *working_weights_, *working_response_;
  int accumulated_ = 0;
};

}  // namespace gpubayes::regression
