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
  Likelihood(const Model& model, const DeviceData& data, Queue& queue);

  // These make a pass with RowKernel's `tasks`, at the parameters and the random effects that are
  // on the device, and add up the sums that those ask for. Nothing is multiplied by the
  // likelihood's scale.
  void pass(unsigned tasks) const;
  // This pass is in a factor's order, and also sums the scores by level. From the stored rest of
  // the predictor, the coefficients may have a `change`.
  void pass_by_level(int grouping, unsigned tasks, ChainVectors level_sums,
                     const double* change = nullptr) const;
  // Makes a pass at the host's parameters, where `log_aux` is as State::all_log_aux. It returns its
  // sums in the order of RowKernel::Sum.
  arma::mat totals_at(const arma::mat& beta, const arma::mat& log_aux, unsigned tasks = 0);
  // Returns the log likelihood without the family's aux_term(), times the likelihood's scale.
  arma::rowvec scaled_log_lik(const arma::mat& beta, const arma::mat& log_aux);
  // totals_at() calls these before and after its pass, as does a move that makes its own pass.
  void send_parameters(const arma::mat& beta, const arma::mat& log_aux);
  arma::mat download_totals(unsigned tasks) const;

  // Adds this state to the averages for the next approximation.
  void accumulate_curvature(const arma::mat& beta, const arma::mat& log_aux);
  // Starts to use that approximation, and returns its weights, one predictor after another.
  std::vector<double> adopt_approximation();
  // Returns X'WX for those weights, from a pass for every four columns. The model must be plain.
  arma::mat working_gram();
  // Archives the approximation if it is `in_use`, and while `adapting` the next one too. If it
  // loads an approximation, it returns its weights.
  std::vector<double> archive(Archive& archive, bool adapting, bool in_use);

  bool on_gpu() const { return queue_->on_gpu(); }
  const Ranks& ranks() const { return queue_->settings().ranks; }
  ChainVectors effects(int grouping) const { return effects_[grouping]; }
  // These are the arrays on the device.
  const RowKernel& arrays() const { return kernel_; }
  const double* totals() const { return slice_sums_.totals(); }

 private:
  void launch(const RowKernel& kernel, int order) const;
  int count_sums(unsigned tasks) const;
  Index working_size() const { return kernel_.padded_rows * kernel_.family.predictors; }
  std::vector<double> weights() const;

  const DeviceData* data_;
  Queue* queue_;
  SliceSums slice_sums_;
  RowKernel kernel_;
  std::vector<ChainVectors> effects_;
  // Each factor has its predictors without its own effects: the first, and all on the device.
  struct Rest {
    Predictor first;
    const Predictor* all;
    int owner;
  };
  std::vector<Rest> rests_;
  double *working_weights_, *working_response_;
  int accumulated_ = 0;
};

}  // namespace gpubayes::regression
