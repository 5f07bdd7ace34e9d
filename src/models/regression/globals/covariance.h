// Covariance builds the covariance of one level's effects from its parameters theta, which
// covariance_prior.h describes. It has no constructor, so that it can be in a GPU's shared memory.
#pragma once

#include "models/regression/globals/covariance_prior.h"

namespace gpubayes::regression {

class Covariance {
 public:
  // Each partial correlation takes its share of the remaining length of the Cholesky factor's row.
  GPUBAYES_OUTLINE void set(const CovariancePrior& prior, const double* theta) {
    const int width = prior.width;
    for (int i = 0; i < width; ++i) {
      for (int j = 0; j <= i; ++j) cholesky_[at(i, j)] = j == i ? std::exp(theta[i]) : 0;
    }
    prior.each_correlation([&](const TermPrior& /*term*/, int /*first*/, int i, int j, int k) {
      cholesky_[at(i, j)] = cholesky(i, i) * std::tanh(theta[k]);
      cholesky_[at(i, i)] /= std::cosh(theta[k]);
    });
    for (int i = 0; i < width; ++i) {
      const double reciprocal = 1 / cholesky(i, i);
      for (int j = 0; j <= i; ++j) {
        double sum = j == i ? 1 : 0;
        for (int k = j; k < i; ++k) sum -= cholesky(i, k) * inverse_[at(k, j)];
        inverse_[at(i, j)] = sum * reciprocal;
      }
    }
    for (int i = 0; i < width; ++i) {
      for (int j = 0; j <= i; ++j) {
        double sum = 0;
        for (int k = i; k < width; ++k) sum += inverse_[at(k, i)] * inverse_[at(k, j)];
        precision_[at(i, j)] = sum;
      }
    }
  }

  // This is the lower Cholesky factor, so j must not exceed i.
  GPUBAYES_FN double cholesky(int i, int j) const { return cholesky_[at(i, j)]; }
  GPUBAYES_FN double precision(int i, int j) const { return precision_[symmetric_at(i, j)]; }

  // Returns `levels` times the log of the normal density's normalising factor, without its powers
  // of 2 pi. Adds to `gradient` that of this value plus f with respect to theta.
  // `precision_gradient` is one chain's interleaved lower triangle of df / d precision.
  GPUBAYES_OUTLINE double backpropagate(const CovariancePrior& prior, const double* theta,
                                        const double* precision_gradient, double levels,
                                        double* gradient) {
    const int width = prior.width;
    double log_determinant = 0;
    for (int i = 0; i < width; ++i) {
      double* const row = cholesky_gradient_ + triangle(i);
      for (int j = 0; j <= i; ++j) row[j] = j == i ? -levels / cholesky(i, i) : 0;
      for (int b = 0; b <= i; ++b) {
        double product = 0;
        for (int a = 0; a < width; ++a) {
          product += precision(i, a) * precision_gradient[symmetric_at(a, b) * kChains];
        }
        for (int j = b; j <= i; ++j) row[j] -= 2 * product * inverse_[at(j, b)];
      }
      gradient[i] += scaling_gradient(i, 0);
      log_determinant += std::log(cholesky(i, i));
    }
    double remaining = 0;
    prior.each_correlation([&](const TermPrior& /*term*/, int first, int i, int j, int k) {
      if (j == first) remaining = std::exp(theta[i]);
      const double cosh = std::cosh(theta[k]);
      gradient[k] += cholesky_gradient_[at(i, j)] * remaining / (cosh * cosh) -
                     std::tanh(theta[k]) * scaling_gradient(i, j + 1);
      remaining /= cosh;
    });
    return -levels * log_determinant;
  }

 private:
  static constexpr int kEntries = triangle(kMaxWidth);

  GPUBAYES_FN static int at(int i, int j) { return triangle(i) + j; }
  GPUBAYES_FN static int symmetric_at(int i, int j) { return i < j ? at(j, i) : at(i, j); }

  // This is the derivative by the log of a factor that multiplies row i from that column on.
  GPUBAYES_FN double scaling_gradient(int i, int column) const {
    double sum = 0;
    for (int j = column; j <= i; ++j) sum += cholesky_gradient_[at(i, j)] * cholesky(i, j);
    return sum;
  }

  double cholesky_[kEntries], inverse_[kEntries], precision_[kEntries];
  double cholesky_gradient_[kEntries];
};

}  // namespace gpubayes::regression
