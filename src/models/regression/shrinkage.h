// ShrinkageMoves moves the random scales that turn a normal prior into Student's t, Laplace or a
// horseshoe.
#pragma once

#include "models/regression/coefficients.h"

namespace gpubayes::regression {

class ShrinkageMoves {
 public:
  ShrinkageMoves(State& state, Likelihood& likelihood, const Curvature& curvature, int threads);

  void move(Adaptation adaptation);
  void archive(Archive& archive);

 private:
  arma::rowvec log_likelihood(const arma::mat& beta);
  void sweep_blocks(arma::rowvec& log_lik, Adaptation adaptation);
  double sweep_block(int chain, int count, const double* gradient, arma::vec& projected_change,
                     double* beta, double* log_local) const;
  void rescale(arma::rowvec& log_lik, Adaptation adaptation);
  void update_scales(int chain);

  State* state_;
  Likelihood* likelihood_;
  const Curvature* curvature_;
  int threads_;
  double log_block_length_;    // This is the log of the number of coefficients proposed at once.
  double log_step_size_ = -1;  // This is the step size of rescale().
};

}  // namespace gpubayes::regression
