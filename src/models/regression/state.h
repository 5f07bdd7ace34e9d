// What the host holds of four chains: everything but the random effects. A column is a chain.
#pragma once

#include "mcmc/draws.h"
#include "models/regression/model.h"

namespace gpubayes::glm {

// How a move may adapt in this sweep. While `climbing`, early in warm-up, it also accepts any
// proposal of higher density, because far from the mode a trajectory's energy is not conserved.
struct Phase {
  double gain;
  bool climbing;
};

// NOLINTNEXTLINE(bugprone-exception-escape): Armadillo's moves may copy, and so throw
struct State {
  // Dispersed around the model's start.
  State(const Model& model, U64 key, U64 subsequence);

  void begin_sweep(U32 number);
  void archive(Archive& archive);

  // The subsequence of a grouping's lanes, for one of its two moves in this round.
  U64 lanes_of(int grouping, int move) const {
    return subsequence + (static_cast<U64>(round) << 44) +
           (static_cast<U64>(1 + 2 * grouping + move) << 32);
  }
  // The rows of log_aux, log_global and each theta.
  arma::mat log_scales() const;

  // The factor of the family's row terms.
  double scale(double at_log_aux) const { return std::exp(model->family.scale_power * at_log_aux); }
  double precision_at(int j, double at_log_local, double at_log_global, double at_log_slab) const;
  arma::vec precisions_at(int chain, double at_log_global) const;
  // Call when a scale has changed.
  void refresh_precisions(int chain) {
    if (model->columns > 0) precision.col(chain) = precisions_at(chain, log_global[chain]);
  }
  // The precisions at those coefficients. That of a marginal t is its mean given the coefficient.
  arma::mat mean_precisions(const arma::mat& at_beta) const;
  // The same for one chain, but with a draw for a marginal t.
  arma::vec draw_precisions(int chain);
  // The coefficients' prior, less its constant, and its slope.
  arma::rowvec coefficient_density(const arma::mat& at_beta, arma::mat& slope) const;
  double coefficient_constant(int chain) const;
  // Every term that depends on the auxiliary parameter, but for the rows' and for the prior of the
  // grouping `skipped`.
  double aux_density(int chain, double at_log_aux, int skipped = -1) const;
  double global_density(double at_log_global, double at_log_aux) const;

  bool is_marginal_t(int j) const {
    return model->marginal_t && model->coefficient_priors[j].kind == Prior::kStudentT;
  }

  const Model* model;
  U64 key, subsequence;
  U32 epoch = 0;
  int round = 0;
  std::vector<Stream<double>> streams;

  arma::vec location;
  arma::mat beta, precision, log_local;
  arma::rowvec log_aux, log_global, log_slab;
  std::vector<arma::mat> theta;  // of each grouping
};

}  // namespace gpubayes::glm
