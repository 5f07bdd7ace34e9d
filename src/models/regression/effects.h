// Four chains' random effects of one grouping factor, on the device. See
// models/regression/kernels/levels.h.
#pragma once

#include "models/regression/covariance.h"
#include "models/regression/likelihood.h"
#include "models/regression/state.h"

namespace gpubayes::glm {

class Effects {
 public:
  // If `coupled`, the effects follow the coefficients in a transport move.
  Effects(const Model& model, const Data& data, int index, bool coupled, Likelihood& likelihood,
          Queue& queue);

  int index() const { return index_; }
  int width() const { return task_.width; }
  // With the padding, whose levels have no rows.
  int levels() const { return task_.slices.items; }
  const std::vector<TermPrior>& blocks() const { return model_->groupings[index_].blocks; }

  // Sums the levels' curvature and coupling from the rows' weights.
  void rebuild(const std::vector<double>& weights, int threads);

  // Moves each level, given everything else.
  void update(const State& state, Phase phase);

  // Starts a transport move. In a gaussian model, `afresh` also draws the effects anew.
  void anchor(const State& state, bool afresh);
  // Carries the effects to these parameters, and returns the chains' covariances.
  std::vector<Covariance> place(const State& start, const arma::mat& beta,
                                const arma::rowvec& log_aux, const arma::mat& theta);
  // After the likelihood's pass at that place: the sums of Levels::Sum.
  arma::mat pull_back();

  // [column][level][chain]
  void download(std::vector<double>& values) const;
  void upload(const std::vector<double>& values);
  void archive(Archive& archive);

 private:
  std::vector<Covariance> send(const State& state, const arma::rowvec& log_aux,
                               const arma::mat& theta, const arma::mat& change);
  void sum_rows(bool with_log_liks);
  void run(Levels::Stage stage);

  const Model* model_;
  int index_;
  Likelihood* likelihood_;
  Queue* queue_;
  Adder adder_;
  Levels task_;
  Segments segments_;
  Totals parts_;
};

}  // namespace gpubayes::glm
