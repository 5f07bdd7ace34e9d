// The prior of the covariance of one level's effects.
//
// The covariance has unconstrained parameters theta. These are the log of each SD, and then for
// each term, row by row, the atanh of its canonical partial correlations.
#pragma once

#include "models/regression/kernels/arguments.h"
#include "models/regression/prior.h"

namespace gpubayes::regression {

// This is for a group term's `size` columns. Their correlations are LKJ(regularization).
struct TermPrior {
  int size;
  double regularization;
  // These are the arguments of rstanarm's decov(). The variances' shares of their total are
  // Dirichlet(concentration). The square root of their mean is the family's auxiliary parameter
  // times a Gamma(shape, scale) variable.
  double concentration, shape, scale;
};

struct CovariancePrior {
  int width, term_count;
  // The factor's theta is so many rows of all the factors' together, from this one on.
  int parameters, first_parameter;
  // If this is true, the SDs have decov()'s prior. Otherwise each has its own, in `sds`.
  bool decov;
  bool tied;  // If this is false, decov() takes the auxiliary parameter to be 1.
  TermPrior terms[kMaxWidth];
  Prior sds[kMaxWidth];

  // Calls visit(term, its first column, i, j, position in theta) for each correlation, with j < i.
  template <class Visit>
  GPUBAYES_FN void each_correlation(Visit visit) const {
    for (int t = 0, first = 0, position = width; t < term_count; first += terms[t++].size) {
      for (int i = first; i < first + terms[t].size; ++i) {
        for (int j = first; j < i; ++j) visit(terms[t], first, i, j, position++);
      }
    }
  }

  // Returns the log density, and sets its gradient unless that is null. A partial correlation in
  // column j is Beta(a, a) on (-1, 1), with a = regularization + (size - 2 - j) / 2 (Lewandowski,
  // Kurowicka and Joe, 2009).
  GPUBAYES_OUTLINE double log_density(const double* theta, double log_aux,
                                      double* gradient = nullptr) const {
    double value = 0;
    for (int t = 0, first = 0; decov && t < term_count; first += terms[t++].size) {
      value += decov_log_density(terms[t], theta + first, tied ? log_aux : 0,
                                 gradient == nullptr ? nullptr : gradient + first);
    }
    for (int i = 0; !decov && i < width; ++i) {
      value += sds[i].positive_log_density(theta[i]);
      if (gradient != nullptr) gradient[i] = sds[i].positive_gradient(theta[i]);
    }
    each_correlation([&](const TermPrior& term, int first, int /*i*/, int j, int position) {
      const double power = 2 * term.regularization + term.size - 2 - (j - first);
      value -= power * std::log(std::cosh(theta[position]));
      if (gradient != nullptr) gradient[position] = -power * std::tanh(theta[position]);
    });
    return value;
  }

  // In log SDs, the density is tau^shape exp(-tau) times each share^concentration, where tau is the
  // term's Gamma(shape, 1) variable.
  GPUBAYES_OUTLINE static double decov_log_density(const TermPrior& term, const double* log_sds,
                                                   double log_aux, double* gradient) {
    double total = 0;
    for (int i = 0; i < term.size; ++i) total += std::exp(2 * log_sds[i]);
    const double log_total = std::log(total), size = term.size;
    const double log_tau = log_total / 2 - log_aux - std::log(sqrt(size) * term.scale);
    const double tau = std::exp(log_tau), shares = term.concentration * size;
    double value = term.shape * log_tau - tau - shares * log_total;
    for (int i = 0; i < term.size; ++i) {
      value += 2 * term.concentration * log_sds[i];
      if (gradient == nullptr) continue;
      const double share = std::exp(2 * log_sds[i]) / total;
      gradient[i] = (term.shape - tau - 2 * shares) * share + 2 * term.concentration;
    }
    return value;
  }
};

}  // namespace gpubayes::regression
