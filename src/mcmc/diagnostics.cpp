#include "mcmc/diagnostics.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "base/parallel.h"
#include "base/process.h"
#include "gpubayes/math/standard_normal.h"
#include "mcmc/algebra.h"

namespace gpubayes {
namespace {

// This sums term(i) for i < count, in independent parts so that the additions overlap.
template <class Term>
double add_up(arma::uword count, Term term) {
  std::array<double, 8> sums{};
  arma::uword i = 0;
  for (; i + sums.size() <= count; i += sums.size()) {
#pragma GCC unroll 8
    for (arma::uword j = 0; j < sums.size(); ++j) sums[j] += term(i + j);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// The matrix has a column for each half of each chain. Each is centred in place, while in cache.
struct SplitChains {
  explicit SplitChains(arma::mat& x) : centred(x), means(x.n_cols), variances(x.n_cols) {
    const auto n = static_cast<double>(x.n_rows);
    for (arma::uword column = 0; column < x.n_cols; ++column) {
      double* const own = x.colptr(column);
      const double mean = add_up(x.n_rows, [&](arma::uword i) { return own[i]; }) / n;
      const auto square = [&](arma::uword i) {
        own[i] -= mean;
        return own[i] * own[i];
      };
      means[column] = mean;
      variances[column] = add_up(x.n_rows, square) / (n - 1);
    }
  }

  const arma::mat& centred;
  arma::vec means, variances;
};

double split_rhat(const SplitChains& x) {
  const auto n = static_cast<double>(x.centred.n_rows);
  return std::sqrt((n - 1) / n + arma::var(x.means) / arma::mean(x.variances));
}

// See Margossian, Hoffman, Sountsov, Riou-Durand, Vehtari and Gelman, "Nested R-hat",
// arXiv:2110.13017.
double nested_rhat(const SplitChains& x, int superchains) {
  const arma::uvec chains = arma::regspace<arma::uvec>(0, x.means.n_elem / 2 - 1);
  const arma::uvec superchain_of = arma::repmat(chains - chains / superchains * superchains, 2, 1);
  arma::vec centres(superchains), within(superchains);
  for (int k = 0; k < superchains; ++k) {
    const arma::uvec own = arma::find(superchain_of == k);
    centres[k] = arma::mean(x.means(own));
    within[k] = arma::var(x.means(own)) + arma::mean(x.variances(own));
  }
  return std::sqrt(1 + arma::var(centres) / arma::mean(within));
}

// This computes the centred columns' mean autocovariances, for the lags that are asked for.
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
    double sum = 0;
    for (arma::uword column = 0; column < centred_.n_cols; ++column) {
      const double* x = centred_.colptr(column);
      sum += add_up(centred_.n_rows - lag, [&](arma::uword i) { return x[i] * x[i + lag]; });
    }
    return sum / static_cast<double>(centred_.n_elem);
  }

  void transform() {
    arma::uword size = 1;
    while (size < 2 * centred_.n_rows) size *= 2;
    // Each complex column packs two real ones. The inverse's real part sums their autocovariances.
    const arma::uword pairs = centred_.n_cols / 2;
    const arma::cx_mat spectra =
        arma::fft(arma::cx_mat(centred_.head_cols(pairs), centred_.tail_cols(pairs)), size);
    const arma::cx_vec power = arma::sum(spectra % arma::conj(spectra), 1);
    all_ = arma::real(arma::ifft(power)) / static_cast<double>(centred_.n_elem);
  }

  const arma::mat& centred_;
  arma::vec all_;
};

// This uses Geyer's initial monotone sequence, truncated as in Stan and the posterior package.
double effective_sample_size(const SplitChains& halves) {
  const arma::mat& x = halves.centred;
  const auto n = static_cast<double>(x.n_rows), total = static_cast<double>(x.n_elem);
  const double within = arma::mean(halves.variances);
  const double overall = within * (n - 1) / n + arma::var(halves.means);
  if (x.n_rows < 3 || overall == 0) return not_a_number<double>();
  Autocovariance covariance(x);
  const auto correlation = [&](arma::uword lag) {
    return 1 - (within - covariance(lag)) / overall;
  };

  double sum = 0, even = 1, pair = even + correlation(1), smallest = pair;
  for (arma::uword lag = 2; lag + 3 < x.n_rows && pair > 0; lag += 2) {
    smallest = std::min(smallest, pair);
    sum += smallest;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  const double time = sum == 0 ? 2 : 2 * sum - 1 + (pair >= 0 ? even : std::max(even, 0.0));
  return total / std::max(time, 1 / std::log10(total));
}

// These are the order statistics of all draws: those of the halves, which are sorted, and each
// chain's middle draw, which splitting an odd number leaves out.
class OrderStatistics {
 public:
  OrderStatistics(const Ranked* sorted, Index count, std::vector<double> middles)
      : sorted_(sorted), count_(count), middles_(std::move(middles)) {
    std::sort(middles_.begin(), middles_.end());
  }

  Index size() const { return count_ + static_cast<Index>(middles_.size()); }

  // Take any rank + 1 draws from the fronts of the two lists. The least of their maxima is wanted.
  double operator[](Index rank) const {
    double smallest = rank < count_ ? sorted_[rank].value : infinity<double>();
    const Index limit = std::min(size() - count_, rank + 1);
    for (Index taken = std::max<Index>(1, rank + 1 - count_); taken <= limit; ++taken) {
      const double middle = middles_[taken - 1];
      smallest =
          std::min(smallest, taken > rank ? middle : std::max(middle, sorted_[rank - taken].value));
    }
    return smallest;
  }

  // This is R's default quantile, type 7.
  double quantile(double p) const {
    const double position = p * static_cast<double>(size() - 1);
    const auto rank = static_cast<Index>(position);
    const double below = (*this)[rank], above = (*this)[std::min(rank + 1, size() - 1)];
    return below + (position - static_cast<double>(rank)) * (above - below);
  }

 private:
  const Ranked* sorted_;
  Index count_;
  std::vector<double> middles_;
};

// With millions of draws, touching fresh memory would take longer than the arithmetic.
template <class T>
std::unique_ptr<T[]> allocate_uninitialised(Index count) {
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
      scores_(allocate_uninitialised<double>(count_)) {
  constexpr Index kScoresPerTask = 1 << 16;
  parallel_for(divide_up(count_, kScoresPerTask), threads, [&](Index task) {
    for (Index i = task * kScoresPerTask; i < std::min(count_, (task + 1) * kScoresPerTask); ++i) {
      const double rank = 1 + 0.5 * static_cast<double>(i);
      // The offsets are Blom's, as in the paper.
      scores_[i] = normal_quantile((rank - 0.375) / (static_cast<double>(count_) + 0.25), Tail());
    }
  });
}

void Diagnoser::write_scores(const Ranked* sorted, double* result) const {
  constexpr Index kPrefetchDistance = 24;  // The writes are scattered, so they are prefetched.
  for (Index first = 0, end = 0; first < count_; first = end) {
    for (++end; end < count_ && sorted[end].value == sorted[first].value;) ++end;
    const Index at = first + end - 1;
    const double score = at < count_ ? scores_[at] : -scores_[2 * count_ - 2 - at];
    for (Index i = first; i < end; ++i) {
      __builtin_prefetch(result + sorted[std::min(i + kPrefetchDistance, count_ - 1)].position, 1);
      result[sorted[i].position] = score;
    }
  }
}

Diagnostics Diagnoser::operator()(const double* values, Scratch& scratch) const {
  const auto nan = not_a_number<double>();
  const arma::mat draws(const_cast<double*>(values), draws_, chains_, false, true);
  if (half_ < 2 || !draws.is_finite()) return {nan, nan, nan};
  const auto each_in_halves = [&](auto visit) {
    for (Index column = 0, position = 0; column < 2 * Index{chains_}; ++column) {
      const double* from = values + column % chains_ * draws_ + column / chains_ * (draws_ - half_);
      for (Index i = 0; i < half_; ++i) visit(from[i], position++);
    }
  };
  auto& [entries, numbers] = scratch;
  if (!numbers)
    scratch = {allocate_uninitialised<Ranked>(2 * count_), allocate_uninitialised<double>(count_)};
  Ranked *const ranked = entries.get(), *const spare = ranked + count_;
  each_in_halves([&](double value, Index position) { ranked[position] = {value, position}; });
  sort_ranked(ranked, count_, spare);

  std::vector<double> middles(draws_ % 2 * chains_);
  for (std::size_t chain = 0; chain < middles.size(); ++chain) middles[chain] = draws(half_, chain);
  const OrderStatistics order(ranked, count_, std::move(middles));
  if (order[0] == order[order.size() - 1]) return {nan, nan, nan};
  const double median = (order[(order.size() - 1) / 2] + order[order.size() / 2]) / 2;

  arma::mat halves(numbers.get(), half_, 2 * Index{chains_}, false, true);
  const auto tail_ess = [&](double p) {
    const double limit = order.quantile(p);
    each_in_halves(
        [&](double value, Index position) { halves[position] = value <= limit ? 1 : 0; });
    return effective_sample_size(SplitChains(halves));
  };
  const auto scores = [&](const Ranked* sorted) {
    write_scores(sorted, halves.memptr());
    return SplitChains(halves);
  };
  const auto rhat = [&](const SplitChains& x) {
    return superchains_ > 0 ? nested_rhat(x, superchains_) : split_rhat(x);
  };
  const double low = tail_ess(0.05), high = tail_ess(0.95);
  const SplitChains bulk = scores(ranked);
  const double bulk_rhat = rhat(bulk), bulk_ess = effective_sample_size(bulk);
  sort_distances(ranked, count_, median, spare);
  // Where all distances from the median are equal, theirs is NaN and max() keeps the bulk's R-hat.
  return {std::max(bulk_rhat, rhat(scores(spare))), bulk_ess,
          std::isnan(high) ? high : std::min(low, high)};
}

}  // namespace gpubayes
