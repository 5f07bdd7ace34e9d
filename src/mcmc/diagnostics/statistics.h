// The diagnostics of one variable, written once for a CPU thread and for a GPU's threads.
//
// A team has each() and sum() as in mcmc/dense/algebra.h, and these:
//   sort(entries, count, spare)                  sorts them by value
//   sort_distances(sorted, count, centre, to)    writes their distances from the centre, in order,
//                                                and may overwrite them
//   each_rank(sorted, count, to, score)          writes score(first + last) at each one's position,
//                                                where those two are the first and last of its ties
//   long_lags(centred, rows, columns)            returns the sums of products at all lags, or null
#pragma once

#include <cmath>

#include "gpubayes/math/elementary.h"
#include "mcmc/diagnostics/kernel.h"

namespace gpubayes {

// This sums term(i) for i < count in one thread, in independent parts whose additions overlap.
template <class Term>
GPUBAYES_FN double sum_in_parts(Index count, Term term) {
  constexpr int kParts = 8;
  double sums[kParts] = {};
  Index i = 0;
  for (; i + kParts <= count; i += kParts) {
    GPUBAYES_UNROLL
    for (int j = 0; j < kParts; ++j) sums[j] += term(i + j);
  }
  for (; i < count; ++i) sums[0] += term(i);
  for (int j = 1; j < kParts; ++j) sums[0] += sums[j];
  return sums[0];
}

// This has a column for each half of each chain, and the statistics of what was written there.
template <class Team>
class SplitChains {
 public:
  GPUBAYES_FN SplitChains(Team& team, DrawShape shape, double* memory)
      : team_(team),
        shape_(shape),
        rows_(shape.half()),
        columns_(shape.halves()),
        values_(memory),
        means_(memory + shape.split_size()),
        variances_(means_ + columns_) {}

  GPUBAYES_FN double* values() const { return values_; }
  GPUBAYES_FN bool finished() const { return finished_; }

  // This must follow a change of the values. Each column is centred while it is in cache.
  GPUBAYES_FN void centre() {
    const auto n = static_cast<double>(rows_);
    team_.each(columns_, [&](Index column) {
      double* const own = values_ + column * rows_;
      const double mean = sum_in_parts(rows_, [&](Index i) { return own[i]; }) / n;
      means_[column] = mean;
      variances_[column] = sum_in_parts(rows_,
                                        [&](Index i) {
                                          own[i] -= mean;
                                          return own[i] * own[i];
                                        }) /
                           (n - 1);
    });
    within_ = mean(columns_, [&](Index column) { return variances_[column]; });
    overall_ =
        within_ * (n - 1) / n + variance(columns_, [&](Index column) { return means_[column]; });
  }

  GPUBAYES_FN double rhat() const {
    return shape_.superchains > 0 ? nested_rhat() : sqrt(overall_ / within_);
  }

  // This uses Geyer's initial monotone sequence, truncated as in Stan and the posterior package.
  GPUBAYES_FN double effective_sample_size() {
    if (rows_ < 3 || overall_ == 0) return not_a_number<double>();
    const auto total = static_cast<double>(shape_.split_size());
    const double* long_lags = nullptr;
    const auto correlation = [&](Index lag) {
      const double products = lag < kDirectLags ? lagged_products(lag) : long_lags[lag];
      return 1 - (within_ - products / total) / overall_;
    };
    double sum = 0, even = 1, pair = even + correlation(1), smallest = pair;
    for (Index lag = 2; lag + 3 < rows_ && pair > 0; lag += 2) {
      if (lag == kDirectLags) {
        long_lags = team_.long_lags(values_, rows_, columns_);
        if (long_lags == nullptr) {
          finished_ = false;
          break;
        }
      }
      smallest = pair < smallest ? pair : smallest;
      sum += smallest;
      even = correlation(lag);
      pair = even + correlation(lag + 1);
    }
    const double time = sum == 0 ? 2 : 2 * sum - 1 + (pair >= 0 || even > 0 ? even : 0);
    const double least_time = 1 / std::log10(total);
    return total / (time < least_time ? least_time : time);
  }

 private:
  template <class Value>
  GPUBAYES_FN double mean(Index count, Value value) const {
    return team_.sum(count, value) / static_cast<double>(count);
  }
  template <class Value>
  GPUBAYES_FN double variance(Index count, Value value) const {
    const double centre = mean(count, value);
    return team_.sum(count, [&](Index i) { return (value(i) - centre) * (value(i) - centre); }) /
           static_cast<double>(count > 1 ? count - 1 : 1);
  }

  GPUBAYES_FN double lagged_products(Index lag) const {
    return team_.sum(rows_ - lag, columns_, [&](Index i, Index column) {
      const double* own = values_ + column * rows_;
      return own[i] * own[i + lag];
    });
  }

  // See Margossian, Hoffman, Sountsov, Riou-Durand, Vehtari and Gelman, "Nested R-hat",
  // arXiv:2110.13017.
  GPUBAYES_FN double nested_rhat() const {
    const Index superchains = shape_.superchains, chains = shape_.chains;
    const auto count = [&](Index s) { return 2 * ((chains - s + superchains - 1) / superchains); };
    const auto sum_over = [&](Index s, auto value) {
      double sum = 0;
      for (Index c = s; c < chains; c += superchains) sum += value(c) + value(c + chains);
      return sum;
    };
    const auto mean_over = [&](Index s, const double* values) {
      return sum_over(s, [&](Index column) { return values[column]; }) /
             static_cast<double>(count(s));
    };
    const double within = mean(superchains, [&](Index s) {
      const double centre = mean_over(s, means_);
      const auto square = [&](Index column) {
        return (means_[column] - centre) * (means_[column] - centre);
      };
      return sum_over(s, square) / static_cast<double>(count(s) - 1) + mean_over(s, variances_);
    });
    return sqrt(1 + variance(superchains, [&](Index s) { return mean_over(s, means_); }) / within);
  }

  Team& team_;
  DrawShape shape_;
  Index rows_, columns_;
  double *values_, *means_, *variances_;
  double within_ = 0, overall_ = 0;
  bool finished_ = true;
};

// These are the order statistics of all draws, from the sorted draws of the halves and the sorted
// middle draws.
struct OrderStatistics {
  const Ranked *sorted, *middles;
  Index count, size;

  // The rank + 1 smallest draws are at the fronts of the two lists. This bisects on how many of
  // them are middle draws.
  GPUBAYES_FN double operator[](Index rank) const {
    Index taken = max<Index>(rank + 1 - count, 0), most = min(size - count, rank + 1);
    while (taken < most) {
      const Index tried = (taken + most) / 2;
      if (middles[tried].value < sorted[rank - tried].value) {
        taken = tried + 1;
      } else {
        most = tried;
      }
    }
    if (taken == 0) return sorted[rank].value;
    const double middle = middles[taken - 1].value;
    return taken > rank ? middle : max(middle, sorted[rank - taken].value);
  }

  // This is R's default quantile, type 7.
  GPUBAYES_FN double quantile(double p) const {
    const double position = p * static_cast<double>(size - 1);
    const auto rank = static_cast<Index>(position);
    const double below = (*this)[rank], above = (*this)[rank + 1 < size ? rank + 1 : rank];
    return below + (position - static_cast<double>(rank)) * (above - below);
  }
};

template <class Team>
GPUBAYES_FN Diagnostics diagnose_variable(const DiagnosticsKernel& kernel, Team& team, Index piece,
                                          const double* values) {
  const auto nan = not_a_number<double>();
  const Index half = kernel.half(), count = kernel.split_size(), size = kernel.size();
  // Zero times a value is NaN unless the value is finite.
  if (team.sum(size, [&](Index i) { return 0 * values[i]; }) != 0 || half < 2) {
    return {nan, nan, nan, true};
  }
  const auto each_in_halves = [&](auto visit) {
    team.each(half, kernel.halves(), [&](Index i, Index column) {
      const Index start = column < kernel.chains
                              ? column * kernel.draws
                              : (column - kernel.chains + 1) * kernel.draws - half;
      visit(values[start + i], i + column * half);
    });
  };
  Ranked *const ranked = kernel.entries + piece * kernel.entries_size(), *const spare =
                                                                             ranked + size;
  each_in_halves([&](double value, Index position) { ranked[position] = {value, position}; });
  team.sort(ranked, count, spare);
  if (size > count) {
    team.each(kernel.chains, [&](Index c) {
      ranked[count + c] = {values[c * kernel.draws + half], c};
    });
    team.sort(ranked + count, kernel.chains, spare);
  }
  const OrderStatistics order{ranked, ranked + count, count, size};
  if (order[0] == order[size - 1]) return {nan, nan, nan, true};
  const double median = (order[(size - 1) / 2] + order[size / 2]) / 2;

  // The passes take the two tails' indicators, and then the normal scores of the draws and of their
  // distances from the median.
  enum Pass { kLowTail, kHighTail, kBulk, kFolded, kPasses };
  SplitChains<Team> halves(team, kernel, kernel.numbers + piece * kernel.numbers_size());
  double ess[kPasses] = {}, rhat[kPasses] = {};
  for (int pass = 0; pass < kPasses; ++pass) {
    if (pass < kBulk) {
      const double limit = order.quantile(pass == kLowTail ? 0.05 : 0.95);
      each_in_halves([&](double value, Index position) {
        halves.values()[position] = value <= limit ? 1 : 0;
      });
    } else {
      if (pass == kFolded) team.sort_distances(ranked, count, median, spare);
      team.each_rank(pass == kFolded ? spare : ranked, count, halves.values(), [&](Index at) {
        return at < count ? kernel.scores[at] : -kernel.scores[2 * count - 2 - at];
      });
    }
    halves.centre();
    if (pass >= kBulk) rhat[pass] = halves.rhat();
    if (pass <= kBulk) ess[pass] = halves.effective_sample_size();
  }
  // Where all distances from the median are equal, their R-hat is NaN and the bulk's is kept.
  const bool high_is_least = ess[kHighTail] < ess[kLowTail] || is_nan(ess[kHighTail]);
  return {rhat[kFolded] > rhat[kBulk] ? rhat[kFolded] : rhat[kBulk], ess[kBulk],
          ess[high_is_least ? kHighTail : kLowTail], halves.finished()};
}

template <class Team>
GPUBAYES_FN void diagnose_piece(const DiagnosticsKernel& kernel, Team team, Index piece) {
  for (Index v = piece; v < kernel.variables; v += kernel.teams) {
    if (kernel.results[v].finished) continue;
    const Diagnostics found =
        diagnose_variable(kernel, team, piece, kernel.values + v * kernel.size());
    team.each(1, [&](Index /*i*/) { kernel.results[v] = found; });
  }
}

}  // namespace gpubayes
