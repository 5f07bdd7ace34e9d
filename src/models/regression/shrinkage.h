// Moves of the scales that make a normal prior Student's t, Laplace or a horseshoe.
#pragma once

#include "models/regression/coefficients.h"

namespace gpubayes::glm {

class Shrinkage {
 public:
  Shrinkage(State& state, Likelihood& likelihood, const Curvature& curvature, int threads);

  void move(Phase phase);
  void archive(Archive& archive);

 private:
  arma::rowvec log_likelihood(const arma::mat& beta);
  void sweep_blocks(arma::rowvec& log_lik, Phase phase);
  double sweep_block(int chain, int count, const double* slope, arma::vec& shift, double* beta,
                     double* log_local) const;
  void rescale(arma::rowvec& log_lik, Phase phase);
  void update_scales(int chain);

  State* state_;
  Likelihood* likelihood_;
  const Curvature* curvature_;
  int threads_;
  double log_block_;  // the number of coefficients proposed at once
  double log_step_ = -1;
};

}  // namespace gpubayes::glm
