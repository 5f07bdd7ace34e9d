// The transport move is Hamiltonian Monte Carlo on the few global parameters. It maps one grouping
// factor's effects along with them, so that the effects keep their standardised residuals under
// their approximate conditional posterior. docs/regression.md has the equations.
//
// Its position holds the coefficients, if they take part; the log of any auxiliary parameter; and
// the factor's theta. With no grouping factor, it moves the auxiliary parameter alone.
#pragma once

#include "models/regression/effects.h"
#include "models/regression/hamiltonian.h"

namespace gpubayes::regression {

class TransportMove {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // `effects` may be null.
  TransportMove(State& state, Likelihood& likelihood, Effects* effects, bool with_coefficients);

  void move(Adaptation adaptation);

  // Adds the Hessian at this state to the average for the next mass matrix. It takes size() passes.
  void accumulate_curvature(bool greedy);
  void rebuild();
  void archive(Archive& archive);
  arma::uword size() const { return columns_ + aux_ + thetas_; }

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape)
  struct Parameters {
    arma::mat beta;
    arma::rowvec log_aux;
    arma::mat theta;
  };

  Point begin(bool redraw);
  void log_sd_metropolis(Point& point, arma::uword row);
  Parameters unpack(const arma::mat& position) const;
  void evaluate(Point& point);
  void add_effects(Point& point, const Parameters& at, const std::vector<Covariance>& covariances);
  void add_aux(Point& point, const Parameters& at) const;
  void finish(const Point& point);

  State* state_;
  Likelihood* likelihood_;
  Effects* effects_;
  // These count the three parts of the position.
  arma::uword columns_, aux_, thetas_;
  bool sheared_ = false;
  HamiltonianMove hamiltonian_;
  SharedMassMatrix mass_;
  arma::vec marginal_sds_;  // The mass matrix implies these marginal SDs.
  arma::mat hessians_;      // This is the sum of the negated Hessians.
  int accumulated_ = 0;
};

}  // namespace gpubayes::regression
