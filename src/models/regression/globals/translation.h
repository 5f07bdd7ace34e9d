// This moves one chain's coefficients against the random effects that are aliased with them. Only
// the priors change, and given their precisions they are normal, so the move is a Gibbs draw.
#pragma once

#include "gpubayes/random/gamma.h"
#include "mcmc/dense/algebra.h"
#include "models/regression/globals/arguments.h"
#include "models/regression/globals/scratch.h"

namespace gpubayes::regression {

template <class Team>
GPUBAYES_FN void run_team(const AliasedKernel& kernel, int chain, Scratch& scratch) {
  enum Purpose { kPrecisions, kChanges };
  const Globals& globals = kernel.globals;
  const AliasedColumns& aliased = kernel.aliased;
  const int count = aliased.count, first = aliased.first, width = aliased.combinations.rows;
  double* const elimination_memory = &kernel.memory(0, chain);
  const dense::Matrix inverse{elimination_memory + dense::elimination_size(count), count, count, 1,
                              count};
  const dense::Matrix products{&inverse(0, count), width, count, 1, width};
  const dense::Matrix vector{&products(0, count), count, 1, 1, count};
  const dense::Matrix whitened{&vector(0, 1), count, 1, 1, count};
  double* const precisions = &whitened(0, 1);  // The last is the first column's.

  Covariance& covariance = scratch.covariances[0];
  Team::each(count + 2, [&](int s) {
    if (s > count) {
      return covariance.set(globals.priors.covariances[aliased.grouping],
                            globals.theta_of(aliased.grouping, chain));
    }
    const int j = s < count ? aliased.columns[s] : first;
    precisions[s] = globals.mean_precision(j, chain, globals.beta(j, chain));
    if (!globals.is_marginal_t(j)) return;
    const double shape = (globals.priors.coefficients[j].df + 1) / 2;
    Stream<double> stream = kernel.stream(j, chain, kPrecisions);
    precisions[s] *= draw_gamma(stream, shape).value() / shape;
  });
  dense::assign(Team(), products, [&](int c, int s) {
    double sum = 0;
    for (int d = 0; d < width; ++d) sum += covariance.precision(c, d) * aliased.combinations(d, s);
    return sum;
  });

  // Change s moves the first coefficient by first_share(s), and any other of its own by 1.
  const auto first_share = [&](int s) {
    return aliased.intercept_changes[s] + (aliased.columns[s] == first ? 1 : 0);
  };
  const auto own_precision = [&](int s) { return aliased.columns[s] == first ? 0 : precisions[s]; };
  const auto distance = [&](int j) {
    return globals.priors.coefficients[j].location - globals.beta(j, chain);
  };
  const auto interleaved = [&](int c, int s) { return (c * count + s) * kChains + chain; };
  Team::each(count, [&](int s) {
    double sum = precisions[count] * first_share(s) * distance(first) +
                 own_precision(s) * distance(aliased.columns[s]);
    for (int c = 0; c < width; ++c) sum += products(c, s) * kernel.sums[interleaved(c, s)];
    vector[s] = sum;
  });
  const dense::Elimination<Team> elimination(
      Team(), elimination_memory, count, true, [&](int s, int t) {
        double sum = 0;
        for (int c = 0; c < width; ++c) sum += aliased.combinations(c, s) * products(c, t);
        return aliased.gram(s, t) * sum + precisions[count] * first_share(s) * first_share(t) +
               (s == t ? own_precision(s) : 0);
      });
  elimination.write_inverse(inverse);
  Team::each(count, [&](int s) {
    double sum = kernel.stream(s, chain, kChanges).normals().first;
    for (int t = 0; t <= s; ++t) sum += inverse(s, t) * vector[t];
    whitened[s] = sum;
  });
  // Rounding may leave the precision of nearly collinear columns singular. They then stay put.
  const bool singular = !is_finite(Team::sum(count, [&](int s) { return whitened[s]; }));
  Team::each(count, [&](int s) {
    double change = 0;
    for (int t = s; t < count && !singular; ++t) change += inverse(t, s) * whitened[t];
    vector[s] = change;
    if (aliased.columns[s] != first) globals.beta(aliased.columns[s], chain) += change;
    for (int c = 0; c < width; ++c) {
      kernel.changes[interleaved(c, s)] = aliased.combinations(c, s) * change;
    }
  });
  Team::once([&] {
    for (int s = 0; s < count; ++s) globals.beta(first, chain) += first_share(s) * vector[s];
  });
}

}  // namespace gpubayes::regression
