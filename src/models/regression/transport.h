// The transport move is Hamiltonian Monte Carlo on the few global parameters. It maps one grouping
// factor's effects along with them, so that the effects keep their standardised residuals under
// their approximate conditional posterior. docs/regression.md has the equations.
//
// Its position holds the coefficients, if they take part; the logs of the auxiliary parameters;
// and the factor's theta. With no grouping factor, it is plain Hamiltonian Monte Carlo on the rest.
#pragma once

#include <map>

#include "models/regression/effects.h"
#include "models/regression/mass.h"
#include "models/regression/trajectory_tuner.h"

namespace gpubayes::regression {

class TransportMove {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // `effects` may be null.
  TransportMove(State& state, Likelihood& likelihood, Effects* effects, bool with_coefficients,
                Queue& queue);

  // Queues the update of the effects, and then the transport move. Its trajectory is on average
  // `stretch` times as long as suits a normal.
  void move(Adaptation adaptation, int stretch);
  // Adapts the step size to the last move. The host's copy of the state must be current.
  void adapt(double gain);

  // Adds the Hessian at this state to the average for the next mass matrix. It takes size() passes.
  // The host's copy of the state must be current, and still is afterwards.
  void accumulate_curvature(bool greedy);
  void rebuild();
  void archive(Archive& archive);
  int size() const { return kernel_.next.rows; }

 private:
  void launch_move(int steps);
  void begin(bool update_effects);
  void pass();
  void finish(unsigned stages);
  void launch(unsigned stages);
  void adopt_mass_matrix();

  State* state_;
  Likelihood* likelihood_;
  Effects* effects_;
  Queue* queue_;
  TransportKernel kernel_;
  std::map<int, Recording> recordings_;  // There is one for each number of leapfrog steps.
  TrajectoryTuner tuner_;
  SharedMassMatrix mass_;
  arma::vec marginal_sds_;  // The mass matrix implies these marginal SDs.
  arma::mat hessians_;      // This is the sum of the negated Hessians.
  int accumulated_ = 0;
};

}  // namespace gpubayes::regression
