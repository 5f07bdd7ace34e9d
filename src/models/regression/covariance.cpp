#include "models/regression/covariance.h"

namespace gpubayes::glm {
namespace {

int count_columns(const std::vector<TermPrior>& blocks) {
  int columns = 0;
  for (const TermPrior& block : blocks) columns += block.size;
  return columns;
}

// visit(block, its first column, i, j, place in theta) for each correlation, with j < i.
template <class Visit>
void each_correlation(const std::vector<TermPrior>& blocks, Visit visit) {
  int first = 0, place = count_columns(blocks);
  for (const TermPrior& block : blocks) {
    for (int i = first; i < first + block.size; ++i) {
      for (int j = first; j < i; ++j) visit(block, first, i, j, place++);
    }
    first += block.size;
  }
}

// In log SDs, the density is tau^shape exp(-tau) times each share^concentration, where tau is the
// block's Gamma(shape, 1) variable.
void add_decov(const TermPrior& block, const double* log_sds, double log_aux, double& value,
               double* slope) {
  double total = 0;
  for (int i = 0; i < block.size; ++i) total += std::exp(2 * log_sds[i]);
  const double log_total = std::log(total);
  const double log_tau = log_total / 2 - log_aux - std::log(std::sqrt(block.size) * block.scale);
  const double tau = std::exp(log_tau), shares = block.concentration * block.size;
  value += block.shape * log_tau - tau - shares * log_total;
  for (int i = 0; i < block.size; ++i) {
    value += 2 * block.concentration * log_sds[i];
    if (slope == nullptr) continue;
    const double share = std::exp(2 * log_sds[i]) / total;
    slope[i] += (block.shape - tau - 2 * shares) * share + 2 * block.concentration;
  }
}

void add_independent(const TermPrior& block, const double* log_sds, double& value, double* slope) {
  for (int i = 0; i < block.size; ++i) {
    const auto density = [&](double log_sd) { return block.sds[i].positive_density(log_sd); };
    value += density(log_sds[i]);
    if (slope != nullptr) slope[i] += central_difference(density, log_sds[i]);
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
double covariance_density(const std::vector<TermPrior>& blocks, const double* theta, double log_aux,
                          double* slope) {
  double value = 0;
  int first = 0;
  for (const TermPrior& block : blocks) {
    double* own_slope = slope == nullptr ? nullptr : slope + first;
    if (block.sds.empty()) {
      add_decov(block, theta + first, log_aux, value, own_slope);
    } else {
      add_independent(block, theta + first, value, own_slope);
    }
    first += block.size;
  }
  each_correlation(blocks, [&](const TermPrior& block, int start, int /*i*/, int j, int place) {
    const double power = 2 * block.regularization + block.size - 2 - (j - start);
    value -= power * std::log(std::cosh(theta[place]));
    if (slope != nullptr) slope[place] -= power * std::tanh(theta[place]);
  });
  return value;
}

// Each partial correlation takes its share of what is left of the row's length.
Covariance::Covariance(const std::vector<TermPrior>& blocks, const double* theta)
    : blocks_(&blocks),
      theta_(theta, count_parameters(blocks)),
      root_(arma::diagmat(arma::exp(theta_.head(count_columns(blocks))))),
      inverse_root_(arma::size(root_), arma::fill::zeros) {
  each_correlation(blocks, [&](const TermPrior& /*block*/, int /*start*/, int i, int j, int place) {
    root_(i, j) = root_(i, i) * std::tanh(theta[place]);
    root_(i, i) /= std::cosh(theta[place]);
  });
  for (arma::uword i = 0; i < root_.n_rows; ++i) {
    inverse_root_(i, i) = 1;
    for (arma::uword j = 0; j < i; ++j) inverse_root_.row(i) -= root_(i, j) * inverse_root_.row(j);
    inverse_root_.row(i) /= root_(i, i);
  }
  precision_ = inverse_root_.t() * inverse_root_;
}

arma::vec Covariance::pull_back(const arma::mat& precision_slope, double levels) const {
  arma::mat root_slope = -2 * precision_ * precision_slope * inverse_root_.t();
  root_slope.diag() -= levels / root_.diag();
  const arma::mat stretch = root_slope % root_;
  arma::vec slope(theta_.n_elem), left = arma::exp(theta_.head(root_.n_rows));
  slope.head(root_.n_rows) = arma::sum(stretch, 1);
  each_correlation(
      *blocks_, [&](const TermPrior& /*block*/, int /*start*/, int i, int j, int place) {
        const double cosh = std::cosh(theta_[place]);
        slope[place] = root_slope(i, j) * left[i] / (cosh * cosh) -
                       std::tanh(theta_[place]) * arma::accu(stretch.row(i).subvec(j + 1, i));
        left[i] /= cosh;
      });
  return slope;
}

void Covariance::describe(const arma::mat& basis, double* values) const {
  const arma::mat root = basis.empty() ? root_ : arma::mat(basis * root_);
  for (arma::uword i = 0; i < root.n_rows; ++i) {
    values[i] = basis.empty() ? std::exp(theta_[i]) : arma::norm(root.row(i));
  }
  each_correlation(*blocks_,
                   [&](const TermPrior& /*block*/, int /*start*/, int i, int j, int place) {
                     values[place] = arma::dot(root.row(i), root.row(j)) / (values[i] * values[j]);
                   });
}

}  // namespace gpubayes::glm
