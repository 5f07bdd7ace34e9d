#include "mcmc/diagnostics.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "gpubayes/math/standard_normal.h"
#include "mcmc/algebra.h"

namespace gpubayes {
namespace {

using Ranked = std::vector<std::pair<double, Index>>;

// In these functions, x has a column for each half of each chain.
double split_rhat(const arma::mat& x) {
  const auto n = static_cast<double>(x.n_rows);
  return std::sqrt((n - 1) / n + arma::var(arma::mean(x).t()) / arma::mean(arma::var(x).t()));
}

// Margossian, Hoffman, Sountsov, Riou-Durand, Vehtari and Gelman, "Nested R-hat", arXiv:2110.13017.
double nested_rhat(const arma::mat& x, int superchains) {
  const arma::rowvec means = arma::mean(x), variances = arma::var(x);
  const arma::uvec chains = arma::regspace<arma::uvec>(0, x.n_cols / 2 - 1);
  const arma::uvec owners = arma::repmat(chains - chains / superchains * superchains, 2, 1);
  arma::vec centres(superchains), within(superchains);
  for (int k = 0; k < superchains; ++k) {
    const arma::uvec own = arma::find(owners == k);
    centres[k] = arma::mean(means(own));
    within[k] = arma::var(means(own)) + arma::mean(variances(own));
  }
  return std::sqrt(1 + arma::var(centres) / arma::mean(within));
}

// The autocovariances of the centred columns, averaged over columns, as far as they are asked for.
class Autocovariance {
 public:
  explicit Autocovariance(const arma::mat& x) : centred_(x.each_row() - arma::mean(x)) {}

  double operator()(arma::uword lag) {
    // A chain that mixes needs few lags. Past this many, one transform of all is cheaper.
    constexpr arma::uword kDirectLags = 256;
    if (lag < kDirectLags) return direct(lag);
    if (all_.empty()) transform();
    return all_[lag];
  }

 private:
  double direct(arma::uword lag) const {
    std::array<double, 8> sums{};  // independent, so the additions overlap
    const arma::uword count = centred_.n_rows - lag;
    for (arma::uword column = 0; column < centred_.n_cols; ++column) {
      const double* x = centred_.colptr(column);
      arma::uword i = 0;
      for (; i + sums.size() <= count; i += sums.size()) {
#pragma GCC unroll 8
        for (arma::uword j = 0; j < sums.size(); ++j) sums[j] += x[i + j] * x[i + j + lag];
      }
      for (; i < count; ++i) sums[0] += x[i] * x[i + lag];
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0) / static_cast<double>(centred_.n_elem);
  }

  void transform() {
    arma::uword size = 1;
    while (size < 2 * centred_.n_rows) size *= 2;
    // Two real columns ride in one complex one: the real part of the inverse separates them.
    const arma::uword pairs = centred_.n_cols / 2;
    const arma::cx_mat spectra =
        arma::fft(arma::cx_mat(centred_.head_cols(pairs), centred_.tail_cols(pairs)), size);
    const arma::cx_vec power = arma::sum(spectra % arma::conj(spectra), 1);
    all_ = arma::real(arma::ifft(power)) / static_cast<double>(centred_.n_elem);
  }

  arma::mat centred_;
  arma::vec all_;
};

// Geyer's initial monotone sequence, ended as in Stan and the posterior package.
double effective_size(const arma::mat& x) {
  if (x.n_rows < 3 || x.min() == x.max()) return not_a_number<double>();
  Autocovariance covariance(x);
  const auto n = static_cast<double>(x.n_rows), total = static_cast<double>(x.n_elem);
  const double within = covariance(0) * n / (n - 1);
  const double overall = covariance(0) + arma::var(arma::mean(x).t());
  const auto correlation = [&](arma::uword lag) {
    return 1 - (within - covariance(lag)) / overall;
  };

  double sum = 0, even = 1, pair = even + correlation(1), least = pair;
  for (arma::uword lag = 2; lag + 3 < x.n_rows && pair > 0; lag += 2) {
    least = std::min(least, pair);
    sum += least;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  const double time = sum == 0 ? 2 : 2 * sum - 1 + (pair >= 0 ? even : std::max(even, 0.0));
  return total / std::max(time, 1 / std::log10(total));
}

// R's default quantile.
double quantile(const std::vector<double>& sorted, double p) {
  const double position = p * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double above = sorted[std::min(below + 1, sorted.size() - 1)];
  return sorted[below] + (position - static_cast<double>(below)) * (above - sorted[below]);
}

}  // namespace

Diagnoser::Diagnoser(Index draws, int chains, int superchains)
    : draws_(draws),
      half_(draws / 2),
      chains_(chains),
      superchains_(superchains),
      scores_(4 * half_ * chains) {
  const auto count = static_cast<double>(2 * half_ * chains);
  for (std::size_t i = 0; i < scores_.size(); ++i) {
    const double rank = 1 + 0.5 * static_cast<double>(i);
    scores_[i] = normal_quantile((rank - 0.375) / (count + 0.25), Tail());
  }
}

std::vector<double> Diagnoser::normal_scores(const Ranked& sorted) const {
  std::vector<double> result(sorted.size());
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].first == sorted[first].first) ++end;
    for (std::size_t i = first; i < end; ++i) result[sorted[i].second] = scores_[first + end - 1];
  }
  return result;
}

Diagnostics Diagnoser::operator()(const double* values) const {
  const auto nan = not_a_number<double>();
  const arma::mat draws(values, draws_, chains_);
  if (half_ < 2 || !draws.is_finite() || draws.min() == draws.max()) return {nan, nan, nan};
  const arma::mat halves = arma::join_rows(draws.head_rows(half_), draws.tail_rows(half_));

  Ranked ranked(halves.n_elem);
  for (arma::uword i = 0; i < halves.n_elem; ++i) ranked[i] = {halves[i], i};
  const auto by_value = [](const auto& a, const auto& b) { return a.first < b.first; };
  std::sort(ranked.begin(), ranked.end(), by_value);
  const arma::mat bulk(normal_scores(ranked).data(), half_, halves.n_cols);

  // The quantiles also count the middle draws that splitting an odd number leaves out.
  std::vector<double> sorted;
  for (const auto& entry : ranked) sorted.push_back(entry.first);
  for (int chain = 0; chain < chains_ && draws_ % 2 == 1; ++chain) {
    const double middle = draws(half_, chain);
    sorted.insert(std::lower_bound(sorted.begin(), sorted.end(), middle), middle);
  }
  const auto tail_size = [&](double p) {
    return effective_size(arma::conv_to<arma::mat>::from(halves <= quantile(sorted, p)));
  };

  // Distances from the median fall and then rise along the sorted draws, so a merge sorts them.
  const double median = (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
  const auto turn = std::partition_point(ranked.begin(), ranked.end(),
                                         [&](const auto& entry) { return entry.first < median; });
  for (auto& entry : ranked) entry.first = std::abs(entry.first - median);
  std::reverse(ranked.begin(), turn);
  std::inplace_merge(ranked.begin(), turn, ranked.end(), by_value);
  const arma::mat folded(normal_scores(ranked).data(), half_, halves.n_cols);

  const double low = tail_size(0.05), high = tail_size(0.95);
  const auto rhat = [&](const arma::mat& x) {
    return superchains_ > 0 ? nested_rhat(x, superchains_) : split_rhat(x);
  };
  return {std::max(rhat(bulk), rhat(folded)), effective_size(bulk),
          std::isnan(high) ? high : std::min(low, high)};
}

}  // namespace gpubayes
