// The host moves the coded factor in two ways. Each level takes Metropolis steps of its own. Then
// the dense columns' coefficients take a Hamiltonian transition, which the levels follow.
// docs/regression.md has the equations.
#pragma once

#include "models/regression/coded_factor.h"
#include "models/regression/hamiltonian.h"

namespace gpubayes::regression {

class CodedFactorMoves {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  CodedFactorMoves(State& state, const DeviceData& data, Likelihood& likelihood, Queue& queue);

  // Sums the curvature from the rows' weights. A rebuild() or the loading of an archive follows.
  void adopt_weights(const std::vector<double>& weights);
  // Fits the directions of the moves, and the mass matrix, to the chains' present scales.
  void rebuild();
  // The host's copy of the state must be current, and must be uploaded afterwards.
  void move(Adaptation adaptation);
  void archive(Archive& archive);

  const arma::mat& coefficients() const { return target_.values.coefficients; }

 private:
  enum class Proposal { kNewton, kLong };

  void fit_directions();
  arma::vec level_curvatures(double scale, double nested_precision) const;
  void move_levels(Proposal proposal, LevelTerms& terms, Adaptation adaptation);
  arma::mat move_columns(Adaptation adaptation);

  State* state_;
  const CodedFactor* factor_;
  int threads_;
  CodedFactorState target_;
  HamiltonianMove hamiltonian_;
  SharedMassMatrix mass_;

  // For each level, these are the sums of the rows' weights times 1, z and z^2, where z is the
  // column of the shift. Then come the dense columns' weighted means in each level, and their cross
  // product within the levels.
  arma::vec weights_, cross_weights_, shift_weights_;
  arma::mat means_, within_;
  // The rest follows from those, and from the likelihood's scale and the nested effects' prior
  // precision at the last rebuild().
  double scale_ = 1, nested_precision_ = 0;
  arma::vec shift_ratios_;  // A level's shift moves by this, times the change in its predictor.
  // These have a column for each dense column: the levels' changes for a unit change in that one.
  LevelValues slopes_;
};

}  // namespace gpubayes::regression
