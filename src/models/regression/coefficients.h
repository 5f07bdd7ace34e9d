// CoefficientMoves moves the coefficients given the random effects.
#pragma once

#include "models/regression/hamiltonian.h"
#include "models/regression/likelihood.h"

namespace gpubayes::regression {

class CoefficientMoves {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  CoefficientMoves(State& state, Likelihood& likelihood, int threads);

  void rebuild(const std::vector<double>& weights);
  void move(Adaptation adaptation);
  void archive(Archive& archive);

  const Curvature& curvature() const { return curvature_; }

 private:
  void evaluate(Point& point);
  void collapsed_step(Point& point, bool of_global, Adaptation adaptation);

  State* state_;
  Likelihood* likelihood_;
  int threads_;
  bool shares_mass_;   // If so, the chains keep one mass matrix.
  bool is_only_move_;  // If so, no other move changes the log density.
  Curvature curvature_;
  SharedMassMatrix shared_mass_;
  ChainMassMatrices masses_;
  HamiltonianMove hamiltonian_;
  Point point_;
  // These are the step sizes of collapsed_step(), for sigma and for the global scale.
  std::array<double, 2> log_step_sizes_{-1, -1};
};

// Calls body(chain) for each chain, on several threads if that pays. Each call takes about
// `operations` arithmetic operations.
void each_chain(double operations, int threads, const std::function<void(int)>& body);

}  // namespace gpubayes::regression
