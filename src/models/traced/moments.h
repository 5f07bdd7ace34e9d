// These are Welford's running means and sums of squared deviations, with a column for each chain.
#pragma once

#include "mcmc/algebra.h"

namespace gpubayes::traced {

struct Moments {  // NOLINT(bugprone-exception-escape): Armadillo's moves may copy
  void add(const arma::mat& values) {
    if (++count == 1) {
      means = values;
      squares.zeros(arma::size(values));
      return;
    }
    squares += arma::square(values - means) * (1 - 1 / count);
    means += (values - means) / count;
  }
  double sd(arma::uword row, arma::uword chain) const {
    return std::sqrt(squares(row, chain) / (count - 1));
  }

  arma::mat means, squares;
  double count = 0;
};

}  // namespace gpubayes::traced
