// These are the mass matrices M of a chain group.
#pragma once

#include <array>

#include "mcmc/hamiltonian.h"
#include "models/regression/likelihood.h"
#include "models/regression/state.h"

namespace gpubayes::regression {

// Returns the lower Cholesky factor, after adding jitter to the diagonal if that is needed.
arma::mat jittered_cholesky(const arma::mat& matrix);

// Returns (LL')^-1 vector.
arma::vec solve_factorised(const arma::mat& lower, const arma::vec& vector);

// This one matrix serves all chains for many sweeps.
class SharedMassMatrix final : public MassMatrix {
 public:
  void set(const arma::mat& matrix);
  void archive(Archive& archive);
  // Returns the square roots of M^-1's diagonal.
  arma::vec marginal_sds() const {
    return arma::sqrt(arma::sum(arma::square(inverse_cholesky_transposed_), 1));
  }
  // Returns the inverse of M's lower Cholesky factor.
  const arma::mat& whitening() const { return inverse_cholesky_; }

  arma::mat draw_momentum(Stream<double>* streams) const override;
  arma::mat velocity(const arma::mat& momentum) const override;

 private:
  arma::mat cholesky_, inverse_cholesky_, inverse_cholesky_transposed_;
};

// NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves may copy, and so throw

// This is the curvature A'A of the quadratic approximation with respect to the coefficients. A has
// no more rows than columns, and is called wide if the columns outnumber the data's rows.
struct Curvature {
  Curvature() = default;
  // `weights` are those of the likelihood's approximation.
  Curvature(const Model& model, Likelihood& likelihood, const std::vector<double>& weights,
            int threads);

  bool wide() const { return gram.is_empty(); }

  arma::mat factor;  // This is A.
  arma::mat gram;    // This is A'A, or empty if A is wide.
  arma::vec diagonal;
};

// This factorises one chain's M = scale A'A + diag(precision). If A is wide, it solves by
// Woodbury's identity.
class PrecisionFactor {
 public:
  PrecisionFactor() = default;
  PrecisionFactor(const Curvature& curvature, double scale, const arma::vec& precision);

  arma::vec draw(Stream<double>& stream) const;
  arma::vec solve(const arma::vec& vector) const;
  // Returns the log density of N(0, M^-1), up to a constant.
  double log_density(const arma::vec& deviation) const;

 private:
  const Curvature* curvature_ = nullptr;
  double scale_ = 1;
  arma::vec precision_;
  // This is the Cholesky factor of M, or if A is wide, of I + scale A diag(precision)^-1 A'.
  arma::mat cholesky_;
};

// NOLINTEND(bugprone-exception-escape)

// Each chain has its own matrix, which follows its scales.
struct ChainMassMatrices final : MassMatrix {
  arma::mat draw_momentum(Stream<double>* streams) const override;
  arma::mat velocity(const arma::mat& momentum) const override;

  std::array<PrecisionFactor, kChains> factors;
};

}  // namespace gpubayes::regression
