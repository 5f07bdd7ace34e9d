#include "mcmc/diagnostics.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "gpubayes/math/standard_normal.h"
#include "mcmc/algebra.h"
#include "runtime/parallel.h"
#include "runtime/process.h"

namespace gpubayes {
namespace {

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
  explicit Autocovariance(const arma::mat& centred) : centred_(centred) {}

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

  const arma::mat& centred_;
  arma::vec all_;
};

// Geyer's initial monotone sequence, ended as in Stan and the posterior package. It centres x.
double effective_size(arma::mat& x) {
  if (x.n_rows < 3 || x.min() == x.max()) return not_a_number<double>();
  const arma::rowvec means = arma::mean(x);
  x.each_row() -= means;
  Autocovariance covariance(x);
  const auto n = static_cast<double>(x.n_rows), total = static_cast<double>(x.n_elem);
  const double variance = covariance(0), within = variance * n / (n - 1);
  const double overall = variance + arma::var(means);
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
double quantile(const double* sorted, Index count, double p) {
  const double position = p * static_cast<double>(count - 1);
  const auto below = static_cast<Index>(position);
  const double above = sorted[std::min(below + 1, count - 1)];
  return sorted[below] + (position - static_cast<double>(below)) * (above - sorted[below]);
}

// With millions of draws, touching fresh memory would take longer than the arithmetic.
template <class T>
std::unique_ptr<T[]> unwritten(Index count) {
  std::unique_ptr<T[]> memory(new T[count]);
  advise_huge_pages(memory.get(), count * sizeof(T));
  return memory;
}

}  // namespace

Diagnoser::Diagnoser(Index draws, int chains, int superchains, int threads)
    : draws_(draws),
      half_(draws / 2),
      count_(2 * half_ * chains),
      chains_(chains),
      superchains_(superchains),
      scores_(unwritten<double>(2 * count_)) {
  constexpr Index kShare = 1 << 16;
  parallel_for(divide_up(2 * count_, kShare), threads, [&](Index task) {
    for (Index i = task * kShare; i < std::min(2 * count_, (task + 1) * kShare); ++i) {
      const double rank = 1 + 0.5 * static_cast<double>(i);
      scores_[i] = normal_quantile((rank - 0.375) / (static_cast<double>(count_) + 0.25), Tail());
    }
  });
}

void Diagnoser::write_scores(const Ranked* sorted, double* result) const {
  for (Index first = 0, end = 0; first < count_; first = end) {
    while (end < count_ && sorted[end].value == sorted[first].value) ++end;
    for (Index i = first; i < end; ++i) result[sorted[i].place] = scores_[first + end - 1];
  }
}

Diagnostics Diagnoser::operator()(const double* values, Scratch& scratch) const {
  const auto nan = not_a_number<double>();
  const Index total = draws_ * chains_;
  const arma::mat draws(const_cast<double*>(values), draws_, chains_, false, true);
  if (half_ < 2 || !draws.is_finite() || draws.min() == draws.max()) return {nan, nan, nan};
  const auto each_in_halves = [&](auto visit) {
    for (Index column = 0, place = 0; column < 2 * Index{chains_}; ++column) {
      const double* from = values + column % chains_ * draws_ + column / chains_ * (draws_ - half_);
      for (Index i = 0; i < half_; ++i) visit(from[i], place++);
    }
  };
  auto& [entries, numbers] = scratch;
  if (!numbers) scratch = {unwritten<Ranked>(2 * count_), unwritten<double>(total)};
  Ranked *const ranked = entries.get(), *const spare = ranked + count_;
  double* const sorted = numbers.get();
  each_in_halves([&](double value, Index place) { ranked[place] = {value, place}; });
  sort_ranked(ranked, count_, spare);

  // The quantiles also count the middle draws that splitting an odd number leaves out.
  std::transform(ranked, spare, sorted, [](const Ranked& entry) { return entry.value; });
  for (Index i = count_; i < total; ++i) sorted[i] = draws(half_, i - count_);
  std::sort(sorted + count_, sorted + total);
  std::inplace_merge(sorted, sorted + count_, sorted + total);
  const double median = (sorted[(total - 1) / 2] + sorted[total / 2]) / 2;
  const double lower = quantile(sorted, total, 0.05), upper = quantile(sorted, total, 0.95);

  arma::mat halves(numbers.get(), half_, 2 * Index{chains_}, false, true);
  const auto tail_size = [&](double limit) {
    each_in_halves([&](double value, Index place) { halves[place] = value <= limit ? 1 : 0; });
    return effective_size(halves);
  };
  const auto rhat = [&](const Ranked* order) {
    write_scores(order, halves.memptr());
    return superchains_ > 0 ? nested_rhat(halves, superchains_) : split_rhat(halves);
  };
  const double low = tail_size(lower), high = tail_size(upper);
  const double bulk_rhat = rhat(ranked), bulk_size = effective_size(halves);

  // Distances from the median fall and then rise along the sorted draws, so a merge sorts them.
  Ranked* const turn = std::lower_bound(ranked, spare, Ranked{median, 0});
  for (Index i = 0; i < count_; ++i) ranked[i].value = std::abs(ranked[i].value - median);
  std::merge(std::reverse_iterator(turn), std::reverse_iterator(ranked), turn, spare, spare);
  return {std::max(bulk_rhat, rhat(spare)), bulk_size,
          std::isnan(high) ? high : std::min(low, high)};
}

}  // namespace gpubayes
