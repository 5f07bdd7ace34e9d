#include "models/regression/effect_summary.h"

namespace gpubayes::regression {

EffectSummary::EffectSummary(const Grouping& grouping, ChainVectors effects, int chains,
                             Queue& queue)
    : queue_(&queue), kernel_{} {
  kernel_.levels = grouping.levels;
  kernel_.width = grouping.width;
  kernel_.chains = chains;
  if (!grouping.basis.empty()) {
    kernel_.basis = queue.store(std::vector<double>(grouping.basis.begin(), grouping.basis.end()));
  }
  kernel_.effects = effects;
  kernel_.reported = queue.allocate<double>(size() * kChains);
  for (double** values : {&kernel_.origin, &kernel_.sums, &kernel_.squares}) {
    *values = queue.allocate<double>(size());
  }
}

void EffectSummary::add(bool first) {
  kernel_.first = first;
  queue_->launch(kernel_);
}

void EffectSummary::read(int chain, DetailRow row) const {
  const arma::vec effects = download(kernel_.reported + chain * size());
  for (Index i = 0; i < size(); ++i) row[i] = effects[i];
}

// This is the pairwise update of Chan, Golub and LeVeque (1979).
void EffectSummary::pool(double draws, EffectMoments& pooled) const {
  if (draws == 0) return;
  if (pooled.draws == 0) pooled.means = pooled.squares = arma::zeros(size());
  const arma::vec shifts = download(kernel_.sums) / draws;
  const arma::vec gaps = download(kernel_.origin) + shifts - pooled.means;
  const double share = draws / (pooled.draws + draws);
  pooled.squares +=
      arma::clamp(download(kernel_.squares) - draws * arma::square(shifts), 0, arma::datum::inf) +
      pooled.draws * share * arma::square(gaps);
  pooled.means += share * gaps;
  pooled.draws += draws;
}

void EffectSummary::archive(Archive& archive) {
  for (double* values : {kernel_.origin, kernel_.sums, kernel_.squares}) {
    archive.array("tally", *queue_, values, size());
  }
}

}  // namespace gpubayes::regression
