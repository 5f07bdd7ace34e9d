// CodedFactorState holds a chain group's coefficients of the coded factor on the host, and
// evaluates the posterior as they change. docs/regression.md has the equations.
//
// The device has each level's coefficient less their mean over the rows, which is what the centred
// indicator columns would add to the predictor. So all other moves see the factor as an offset.
#pragma once

#include "models/regression/likelihood.h"
#include "models/regression/state.h"

namespace gpubayes::regression {

// Each matrix has a row for each level and a column for each chain. A level's nested effects move
// by their multipliers times its shift.
struct LevelValues {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  arma::mat coefficients, shifts;

  void copy_level(const LevelValues& other, int level, int chain) {
    coefficients.at(level, chain) = other.coefficients.at(level, chain);
    shifts.at(level, chain) = other.shifts.at(level, chain);
  }
};

// These are the terms of the log density that each belong to one level, and their gradient.
struct LevelTerms {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  arma::mat log_density;
  LevelValues gradient;
};

class CodedFactorState {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
 public:
  CodedFactorState(State& state, const DeviceData& data, Likelihood& likelihood, Queue& queue);

  // The evaluations come between these two. The host's copy of the state must be current, and
  // finish() changes it. The coefficients of the dense columns have moved by `change`, in which the
  // intercept's is at fixed level coefficients.
  void begin();
  void finish(const arma::mat& change);

  // Returns each level's log likelihood plus its log priors.
  LevelTerms evaluate_levels(const LevelValues& at);
  // Returns the log priors and the whole gradient by level. `totals` gets the sums of
  // RowKernel::Sum, times the likelihood's scale.
  LevelTerms evaluate_totals(const LevelValues& at, const arma::mat& change, arma::mat& totals);
  // Returns the dense columns' coefficients, with the intercept of the centred columns.
  arma::mat centred_coefficients(const LevelValues& at, const arma::mat& change) const;

  // Returns the prior precision of the nested effects, which is 0 if there are none.
  double nested_precision(int chain) const;
  // This is each level's sum of squared multipliers.
  const arma::vec& nested_squares() const { return nested_squares_; }

  void archive(Archive& archive);

  LevelValues values;  // The shifts are 0 outside a move.

 private:
  void centre();
  void send(const LevelValues& at);
  void read_nested();
  void write_nested();
  LevelTerms add_priors(const LevelValues& at, bool with_log_liks);

  State* state_;
  const CodedFactor* factor_;
  Likelihood* likelihood_;
  Queue* queue_;
  int index_;  // This is the factor's place among the groupings on the device.
  ChainVectors level_sums_;
  double* change_;
  arma::rowvec means_;  // These are the coefficients' means over the rows at the start of a move.
  // The first is laid out as on the device. The second is minus the log prior's derivative with
  // respect to each shift, at 0.
  arma::mat nested_effects_, nested_terms_;
  arma::vec nested_squares_;
};

}  // namespace gpubayes::regression
