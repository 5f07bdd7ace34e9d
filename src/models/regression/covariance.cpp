#include "models/regression/covariance.h"

namespace gpubayes::regression {
namespace {

int count_columns(const std::vector<TermPrior>& blocks) {
  int columns = 0;
  for (const TermPrior& block : blocks) columns += block.size;
  return columns;
}

// Calls visit(block, its first column, i, j, position in theta) for each correlation, with j < i.
template <class Visit>
void each_correlation(const std::vector<TermPrior>& blocks, Visit visit) {
  int first = 0, position = count_columns(blocks);
  for (const TermPrior& block : blocks) {
    for (int i = first; i < first + block.size; ++i) {
      for (int j = first; j < i; ++j) visit(block, first, i, j, position++);
    }
    first += block.size;
  }
}

// In log SDs, the density is tau^shape exp(-tau) times each share^concentration, where tau is the
// block's Gamma(shape, 1) variable.
void add_decov(const TermPrior& block, const double* log_sds, double log_aux, double& value,
               double* gradient) {
  double total = 0;
  for (int i = 0; i < block.size; ++i) total += std::exp(2 * log_sds[i]);
  const double log_total = std::log(total);
  const double log_tau = log_total / 2 - log_aux - std::log(std::sqrt(block.size) * block.scale);
  const double tau = std::exp(log_tau), shares = block.concentration * block.size;
  value += block.shape * log_tau - tau - shares * log_total;
  for (int i = 0; i < block.size; ++i) {
    value += 2 * block.concentration * log_sds[i];
    if (gradient == nullptr) continue;
    const double share = std::exp(2 * log_sds[i]) / total;
    gradient[i] += (block.shape - tau - 2 * shares) * share + 2 * block.concentration;
  }
}

void add_independent(const TermPrior& block, const double* log_sds, double& value,
                     double* gradient) {
  for (int i = 0; i < block.size; ++i) {
    const auto density = [&](double log_sd) { return block.sds[i].positive_log_density(log_sd); };
    value += density(log_sds[i]);
    if (gradient != nullptr) gradient[i] += central_difference(density, log_sds[i]);
  }
}

}  // namespace

int count_parameters(const std::vector<TermPrior>& blocks) {
  int count = 0;
  for (const TermPrior& block : blocks) count += triangle(block.size);
  return count;
}

// A partial correlation in column j is Beta(a, a) on (-1, 1), with
// a = regularization + (size - 2 - j) / 2 (Lewandowski, Kurowicka and Joe, 2009).
double covariance_log_density(const std::vector<TermPrior>& blocks, const double* theta,
                              double log_aux, double* gradient) {
  double value = 0;
  int first = 0;
  for (const TermPrior& block : blocks) {
    double* block_gradient = gradient == nullptr ? nullptr : gradient + first;
    if (block.sds.empty()) {
      add_decov(block, theta + first, log_aux, value, block_gradient);
    } else {
      add_independent(block, theta + first, value, block_gradient);
    }
    first += block.size;
  }
  each_correlation(blocks, [&](const TermPrior& block, int start, int /*i*/, int j, int position) {
    const double power = 2 * block.regularization + block.size - 2 - (j - start);
    value -= power * std::log(std::cosh(theta[position]));
    if (gradient != nullptr) gradient[position] -= power * std::tanh(theta[position]);
  });
  return value;
}

// Each partial correlation takes its share of the remaining length of the Cholesky factor's row.
Covariance::Covariance(const std::vector<TermPrior>& blocks, const double* theta)
    : blocks_(&blocks),
      theta_(theta, count_parameters(blocks)),
      cholesky_(arma::diagmat(arma::exp(theta_.head(count_columns(blocks))))),
      inverse_cholesky_(arma::size(cholesky_), arma::fill::zeros) {
  each_correlation(blocks,
                   [&](const TermPrior& /*block*/, int /*start*/, int i, int j, int position) {
                     cholesky_(i, j) = cholesky_(i, i) * std::tanh(theta[position]);
                     cholesky_(i, i) /= std::cosh(theta[position]);
                   });
  for (arma::uword i = 0; i < cholesky_.n_rows; ++i) {
    inverse_cholesky_(i, i) = 1;
    for (arma::uword j = 0; j < i; ++j) {
      inverse_cholesky_.row(i) -= cholesky_(i, j) * inverse_cholesky_.row(j);
    }
    inverse_cholesky_.row(i) /= cholesky_(i, i);
  }
  precision_ = inverse_cholesky_.t() * inverse_cholesky_;
}

arma::vec Covariance::backpropagate(const arma::mat& precision_gradient, double levels) const {
  arma::mat cholesky_gradient = -2 * precision_ * precision_gradient * inverse_cholesky_.t();
  cholesky_gradient.diag() -= levels / cholesky_.diag();
  const arma::mat log_gradient = cholesky_gradient % cholesky_;
  arma::vec gradient(theta_.n_elem), remaining = arma::exp(theta_.head(cholesky_.n_rows));
  gradient.head(cholesky_.n_rows) = arma::sum(log_gradient, 1);
  each_correlation(
      *blocks_, [&](const TermPrior& /*block*/, int /*start*/, int i, int j, int position) {
        const double cosh = std::cosh(theta_[position]);
        gradient[position] =
            cholesky_gradient(i, j) * remaining[i] / (cosh * cosh) -
            std::tanh(theta_[position]) * arma::accu(log_gradient.row(i).subvec(j + 1, i));
        remaining[i] /= cosh;
      });
  return gradient;
}

void Covariance::write_sds_and_correlations(const arma::mat& basis, double* values) const {
  const arma::mat cholesky = basis.empty() ? cholesky_ : arma::mat(basis * cholesky_);
  for (arma::uword i = 0; i < cholesky.n_rows; ++i) {
    values[i] = basis.empty() ? std::exp(theta_[i]) : arma::norm(cholesky.row(i));
  }
  each_correlation(
      *blocks_, [&](const TermPrior& /*block*/, int /*start*/, int i, int j, int position) {
        values[position] = arma::dot(cholesky.row(i), cholesky.row(j)) / (values[i] * values[j]);
      });
}

}  // namespace gpubayes::regression
