// Moves of the coefficients given the random effects.
#pragma once

#include "models/regression/hamiltonian.h"
#include "models/regression/likelihood.h"

namespace gpubayes::glm {

class Coefficients {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  Coefficients(State& state, Likelihood& likelihood, int threads);

  void rebuild(const std::vector<double>& weights);
  void move(Phase phase);
  void archive(Archive& archive);

  const Curvature& curvature() const { return curvature_; }

 private:
  void evaluate(Point& point);
  void jump(Point& point, bool of_global, Phase phase);

  State* state_;
  Likelihood* likelihood_;
  int threads_;
  bool shared_;  // whether the chains can keep one mass
  bool alone_;   // whether the density depends on nothing else
  Curvature curvature_;
  SharedMass shared_mass_;
  ChainMasses masses_;
  Hamiltonian hamiltonian_;
  Point point_;
  std::array<double, 2> log_jumps_{-1, -1};  // step sizes for sigma and for the global scale
};

// task(chain), on threads if each takes that many operations.
void each_chain(double operations, int threads, const std::function<void(int)>& task);

}  // namespace gpubayes::glm
