// The half-t prior's factors g_f, which are independent gammas given a precision and tau.
#pragma once

#include "models/panel/population/workspace.h"

namespace gpubayes::panel {

// This uses the first wide matrix, and keeps the first vector.
template <class Team>
class ScaleFactors {
 public:
  // `frame` and `precision` may be in any one basis.
  GPUBAYES_FN ScaleFactors(const Workspace<Team>& work, Matrix frame, Matrix precision, double tau)
      : work_(work), frame_(frame), tau_(tau) {
    const Matrix product = work.wide(0, frame.columns);
    work.team.multiply(product, precision, frame);
    work.team.column_dots(work.vector(0).first, frame, product);
  }

  // These return nu tr(F' precision F) / 2, for a factor's columns F and for a term's.
  GPUBAYES_FN double squares(int f) const { return squares_between(f, f + 1); }
  GPUBAYES_FN double term_squares(int term) const {
    return squares_between(work_.kernel.term_factors[term], work_.kernel.term_factors[term + 1]);
  }
  // Returns the log of the term's harmonic mean SD, plus a constant.
  GPUBAYES_FN double log_size(int term) const { return -Team::log(term_squares(term)) / 2; }

  GPUBAYES_FN double share(int f) const {
    return work_.prior(work_.kernel.in_prior.factor_shares)[f];
  }
  GPUBAYES_FN double shape(int f) const {
    const PopulationKernel& kernel = work_.kernel;
    const double size = work_.prior(kernel.in_prior.term_sizes)[kernel.factor_terms[f]];
    return share(f) * (1 + kernel.degrees * size) / 2;
  }
  GPUBAYES_FN double rate(int f) const {
    const double scale = work_.term_scale(work_.kernel.factor_terms[f], tau_);
    return share(f) / (2 * scale * scale) + squares(f);
  }

  // Returns what integrating them out leaves of the covariance's log density, at a fixed tau.
  GPUBAYES_FN double log_marginal() const {
    return -work_.team.sum(work_.kernel.factors,
                           [&](int f) { return shape(f) * Team::log(rate(f)); });
  }

  // Adds the inverse Wishart's scale at those `values` of g.
  GPUBAYES_FN void add_scale(Matrix to, Matrix values) const {
    const Matrix weighted = work_.wide(0, frame_.columns);
    assign(work_.team, weighted,
           [&](int i, int j) { return frame_(i, j) * values[work_.kernel.column_factors[j]]; });
    work_.team.add_product(to, weighted, frame_.t(), nu());
  }

 private:
  GPUBAYES_FN double nu() const { return work_.kernel.degrees - work_.kernel.k + 1; }
  GPUBAYES_FN double squares_between(int first, int end) const {
    double sum = 0;
    for (int j = work_.kernel.factor_columns[first]; j < work_.kernel.factor_columns[end]; ++j) {
      sum += work_.vector(0)[j];
    }
    return nu() / 2 * sum;
  }

  const Workspace<Team>& work_;
  Matrix frame_;
  double tau_;
};

}  // namespace gpubayes::panel
