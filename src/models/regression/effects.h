// Effects holds a chain group's random effects for one grouping factor, on the device, and launches
// the kernel in kernels/levels.h.
#pragma once

#include "models/regression/covariance.h"
#include "models/regression/likelihood.h"
#include "models/regression/state.h"

namespace gpubayes::regression {

// This holds each factor's effects on the host: [column][level][chain], with the padded levels.
using HostEffects = std::vector<std::vector<double>>;

class Effects {
 public:
  // If `coupled` is true, the effects follow the coefficients in a transport move.
  Effects(const Model& model, const DeviceData& data, int index, bool coupled,
          Likelihood& likelihood, Queue& queue);

  int index() const { return index_; }
  int width() const { return kernel_.width; }
  // This count includes the padded levels, which have no rows.
  int levels() const { return kernel_.slices.items; }
  const std::vector<TermPrior>& blocks() const { return model_->groupings[index_].blocks; }

  // Sums the levels' curvature and coupling from the rows' weights.
  void rebuild(const std::vector<double>& weights, int threads);

  // Makes a Hamiltonian transition for each level, given everything else.
  void update(const State& state, Adaptation adaptation);

  // Starts a transport move. `redraw` also makes a Gibbs draw of a gaussian model's effects.
  void start_transport(const State& state, bool redraw);
  // Maps the effects to these parameters, and returns the chains' covariances.
  std::vector<Covariance> apply_transport(const State& start, const arma::mat& beta,
                                          const arma::rowvec& log_aux, const arma::mat& theta);
  // Returns the sums of LevelKernel::Sum. The likelihood's pass at the mapped effects comes first.
  arma::mat backpropagate();

  // `values` is this factor's entry of HostEffects.
  void download(std::vector<double>& values) const;
  void upload(const std::vector<double>& values);
  void archive(Archive& archive);

 private:
  std::vector<Covariance> send_parameters(const State& state, const arma::rowvec& log_aux,
                                          const arma::mat& theta, const arma::mat& change);
  void sum_rows(bool with_log_liks);
  void launch(LevelKernel::Stage stage);

  const Model* model_;
  int index_;
  Likelihood* likelihood_;
  Queue* queue_;
  SliceSums slice_sums_;
  LevelKernel kernel_;
  LevelSumKernel level_sum_kernel_;
  RangeSumKernel part_sum_kernel_;
};

}  // namespace gpubayes::regression
