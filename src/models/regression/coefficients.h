// CoefficientMoves moves the coefficients given the random effects.
#pragma once

#include <optional>

#include "models/regression/hamiltonian.h"
#include "models/regression/likelihood.h"
#include "models/regression/smooth_space.h"

namespace gpubayes::regression {

class CoefficientMoves {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  CoefficientMoves(State& state, Likelihood& likelihood, int threads);

  void rebuild(const std::vector<double>& weights);
  void move(Adaptation adaptation);
  void archive(Archive& archive);

  const Curvature& curvature() const { return curvature_; }
  // It is empty in a model without smooths, and before the first rebuild().
  const std::optional<SmoothSpace>& smooth_space() const { return smooth_space_; }

 private:
  const MassMatrix& prepare_mass(Adaptation adaptation);
  void evaluate(Point& point);
  void collapsed_step(Point& point, bool of_global, Adaptation adaptation);

  State* state_;
  Likelihood* likelihood_;
  int threads_;
  bool shares_mass_;   // If so, the chains keep one mass matrix, but for any smooths' block.
  bool is_only_move_;  // If so, no other move changes the log density.
  Curvature curvature_;
  SharedMassMatrix shared_mass_;
  ChainMassMatrices masses_;
  std::optional<SmoothSpace> smooth_space_;
  double smooth_scale_ = 1;  // This is the likelihood's scale when that was built.
  HamiltonianMove hamiltonian_;
  Point point_;
  // These are the step sizes of collapsed_step(), for sigma and for the global scale.
  std::array<double, 2> log_step_sizes_{-1, -1};
};

// Calls body(chain) for each chain, on several threads if that pays. Each call takes about
// `operations` arithmetic operations.
void each_chain(double operations, int threads, const std::function<void(int)>& body);

}  // namespace gpubayes::regression
