// Mass matrices M for four chains.
#pragma once

#include <array>

#include "models/regression/state.h"

namespace gpubayes::glm {

class Mass {
 public:
  virtual ~Mass() = default;

  // A draw from N(0, M) for each chain.
  virtual arma::mat draw(std::vector<Stream<double>>& streams) const = 0;
  // M^-1 momentum
  virtual arma::mat velocity(const arma::mat& momentum) const = 0;
};

// The lower Cholesky factor, with as much added to the diagonal as that takes.
arma::mat steady_root(const arma::mat& matrix);

// One matrix for all chains and many sweeps.
class SharedMass final : public Mass {
 public:
  void set(const arma::mat& matrix);
  void archive(Archive& archive);
  // The roots of M^-1's diagonal.
  arma::vec spreads() const {
    return arma::sqrt(arma::sum(arma::square(inverse_root_transposed_), 1));
  }

  arma::mat draw(std::vector<Stream<double>>& streams) const override;
  arma::mat velocity(const arma::mat& momentum) const override;

 private:
  arma::mat root_, inverse_root_, inverse_root_transposed_;
};

// NOLINTBEGIN(bugprone-exception-escape): Armadillo's moves may copy, and so throw

// The quadratic's curvature in the coefficients, A'A, where A has no more rows than columns.
struct Curvature {
  Curvature() = default;
  Curvature(const Model& model, const std::vector<double>& weights, int threads);

  bool wide() const { return gram.is_empty(); }

  arma::mat root, gram;  // A; and A'A unless A is wide
  arma::vec diagonal;
};

// One chain's M = scale A'A + diag(precision). A wide A is solved by Woodbury's identity.
class Factor {
 public:
  Factor() = default;
  Factor(const Curvature& curvature, double scale, const arma::vec& precision);

  arma::vec draw(Stream<double>& stream) const;
  arma::vec solve(const arma::vec& vector) const;
  // The log density of N(0, M^-1), up to a constant.
  double log_density(const arma::vec& deviation) const;

 private:
  const Curvature* curvature_ = nullptr;
  double scale_ = 1;
  arma::vec precision_;
  arma::mat root_;  // of M; or if A is wide, of I + scale A diag(precision)^-1 A'
};

// NOLINTEND(bugprone-exception-escape)

struct ChainMasses final : Mass {
  arma::mat draw(std::vector<Stream<double>>& streams) const override;
  arma::mat velocity(const arma::mat& momentum) const override;

  std::array<Factor, kChains> factors;
};

}  // namespace gpubayes::glm
