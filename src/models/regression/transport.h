// The transport move: Hamiltonian Monte Carlo on the few global parameters, with one grouping's
// effects carried along so that they stay where the data put them.
//
// Its position is the coefficients, if they take part; the log of any auxiliary parameter; and the
// grouping's theta. With no grouping it moves the auxiliary parameter alone.
#pragma once

#include "models/regression/effects.h"
#include "models/regression/hamiltonian.h"

namespace gpubayes::glm {

class Transport {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  // `effects` may be null.
  Transport(State& state, Likelihood& likelihood, Effects* effects, bool with_coefficients);

  void move(Phase phase);

  // Adds the Hessian at this state to the next mass. It takes size() passes.
  void measure(bool climbing);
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

  Point begin(bool afresh);
  void stride(Point& point, arma::uword row);
  Parameters unpack(const arma::mat& position) const;
  void evaluate(Point& point);
  void add_effects(Point& point, const Parameters& at, const std::vector<Covariance>& covariances);
  void add_aux(Point& point, const Parameters& at) const;
  void finish(const Point& point);

  State* state_;
  Likelihood* likelihood_;
  Effects* effects_;
  arma::uword columns_, aux_, thetas_;
  bool sheared_ = false;
  Hamiltonian hamiltonian_;
  SharedMass mass_;
  arma::vec spreads_;   // the marginal SDs that the mass implies
  arma::mat hessians_;  // negated and summed
  int measured_ = 0;
};

}  // namespace gpubayes::glm
