// State holds a chain group's parameters on the host: all but the random effects, which are on the
// device. Each column of a matrix belongs to one chain.
#pragma once

#include "mcmc/archive.h"
#include "mcmc/draws.h"
#include "models/regression/kernels/arguments.h"
#include "models/regression/model.h"

namespace gpubayes::regression {

// This says how a move may adapt in the current sweep. `gain` is that of its step size's update; a
// move that updates one step size once for each chain uses a fraction of it. Early in warm-up
// `greedy` is true, and a move then accepts any proposal of higher density, because far from the
// mode a trajectory does not conserve energy.
struct Adaptation {
  double gain;
  bool greedy;
};

// This tunes a random walk on the log of a scale. An acceptance probability near 0.44 is best in
// one dimension (Gelman, Roberts and Gilks, "Efficient Metropolis jumping rules", 1996). The cap
// keeps a flat posterior from driving the proposals to overflow.
constexpr StepSizeRule kLogScaleRule{0.4, 1};

// NOLINTNEXTLINE(bugprone-exception-escape): Armadillo's moves may copy, and so throw
struct State {
  // The chains start at dispersed points around the model's start.
  State(const Model& model, U64 key, U64 subsequence);

  void begin_sweep(U32 number);
  void archive(Archive& archive);

  // Returns the first Philox subsequence for a grouping factor's levels. From the high bits down,
  // it holds the chain group (from bit 48), the repetition (44), the factor with one of its two
  // moves (32), and the level with its chain.
  U64 level_subsequence(int grouping, int move) const {
    return subsequence + (static_cast<U64>(repetition) << 44) +
           (static_cast<U64>(1 + 2 * grouping + move) << 32);
  }
  // Returns log_aux, log_global and each theta, stacked by rows.
  arma::mat log_scales() const;

  // Returns the likelihood's scale, which multiplies the family's row terms.
  double scale(double at_log_aux) const { return std::exp(model->family.scale_power * at_log_aux); }
  double precision_at(int j, double at_log_local, double at_log_global, double at_log_slab) const;
  arma::vec precisions_at(int chain, double at_log_global) const;
  // This must be called after a prior scale has changed.
  void refresh_precisions(int chain) {
    if (model->columns > 0) precision.col(chain) = precisions_at(chain, log_global[chain]);
  }
  // Returns the prior precisions at those coefficients. For a marginal t prior, that is the
  // precision's mean given the coefficient.
  arma::mat mean_precisions(const arma::mat& at_beta) const;
  // Returns one chain's prior precisions, with a random draw for a marginal t prior.
  arma::vec draw_precisions(int chain);
  // Returns the coefficients' log prior without coefficient_constant(), and sets its gradient.
  arma::rowvec coefficient_log_density(const arma::mat& at_beta, arma::mat& gradient) const;
  double coefficient_constant(int chain) const;
  // Returns the sum of the log density's terms that depend on the auxiliary parameter, except the
  // row terms and the covariance prior of the grouping factor `skipped`.
  double aux_log_density(int chain, double at_log_aux, int skipped = -1) const;
  double global_log_density(double at_log_global, double at_log_aux) const;

  bool is_marginal_t(int j) const {
    return model->marginal_t && model->coefficient_priors[j].kind == Prior::kStudentT;
  }

  const Model* model;
  U64 key, subsequence;
  U32 epoch = 0;
  int repetition = 0;  // This counts the repetitions of the moves within a sweep.
  std::vector<Stream<double>> streams;

  arma::vec location;
  arma::mat beta, precision, log_local;
  arma::rowvec log_aux, log_global, log_slab;
  std::vector<arma::mat> theta;  // There is one matrix for each grouping factor.
};

}  // namespace gpubayes::regression
