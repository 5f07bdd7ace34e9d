// What a window of warm-up learns for one component's transport move. It runs on the host.
#pragma once

#include <optional>

#include "mcmc/archive.h"
#include "models/panel/population/component.h"

namespace gpubayes::panel {

// transport_density.h and MoveLayout describe these.
struct TransportTuning {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  arma::mat basis, inverse_basis;
  arma::vec gradient_squares, drift_squares, lambda_centre, lambda_sd;
};

class WarmupWindow {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  explicit WarmupWindow(const PriorMatrices& prior) : prior_(&prior) {}

  void add(const Component& component);
  // The terms' sizes are cheap to measure and need more states, so they are also added alone.
  void add_sizes(const Component& component);
  // Starts a new window. `curvature` is the mean over the component's `units`. The result is empty
  // if the window's matrices are beyond what doubles can hold.
  std::optional<TransportTuning> end(const arma::mat& curvature, double units);

  // The stored format has the move's `log_step_size` among these fields.
  void archive(Archive& archive, double& log_step_size);

 private:
  void tune_lambdas(arma::mat& covariance, const arma::mat& curvature, double units,
                    TransportTuning& tuning);

  const PriorMatrices* prior_;
  double states_ = 0;
  arma::mat covariance_sum_;
  // These are each term's sums of 1, its log size, that squared, and that less its log SD.
  arma::mat size_sums_;
};

}  // namespace gpubayes::panel
