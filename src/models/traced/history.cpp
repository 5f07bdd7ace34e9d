#include "models/traced/history.h"

namespace gpubayes::traced {

// Recording at a rate of c / sweep leaves c log(2) points in the later half, however long warm-up
// is.
void History::record(CompiledGraph& compiled, const Dynamics& dynamics, Index sweep) {
  // More points give a better fit, but the values take memory and go into checkpoints.
  constexpr double kMaxValues = 0x1p20, kMinPoints = 32, kMaxPoints = 1500;
  constexpr double kRate = 1.5;  // It is about 1 / log(2).
  const expr::Layout& layout = compiled.layout();
  const double size = dynamics.trial.position.length();
  const double points = std::clamp(kMaxValues / size, kMinPoints, kMaxPoints);
  groups_due += kRate * points / static_cast<double>(sweep + 1) / layout.width;
  const int groups = static_cast<int>(std::min<double>(groups_due, layout.groups));
  if (groups == 0) return;
  groups_due -= std::floor(groups_due);
  samples_.push_back({{compiled.read(dynamics.current.position, groups),
                       compiled.read(dynamics.current.gradient, groups)},
                      sweep});
}

History::Points History::recent(Index sweep, const arma::rowvec& weights) {
  while (samples_.size() > 1 && samples_.front().sweep < sweep / 2) samples_.pop_front();
  return {pooled(&Points::positions, weights), pooled(&Points::gradients, weights)};
}

arma::mat History::pooled(arma::mat Points::*part, const arma::rowvec& weights) const {
  arma::uword count = 0, chains = 0;
  for (const Sample& sample : samples_) {
    count += (sample.*part).n_cols;
    chains = std::max(chains, (sample.*part).n_cols);
  }
  arma::mat centres((samples_.front().*part).n_rows, chains, arma::fill::zeros);
  constexpr arma::uword kMinPointsPerChain = 8;  // Centring takes one from each.
  const bool by_chain =
      !weights.is_empty() && chains <= weights.n_elem && count >= kMinPointsPerChain * chains;
  if (by_chain) {
    arma::rowvec counts(chains, arma::fill::zeros);
    for (const Sample& sample : samples_) {
      centres.head_cols((sample.*part).n_cols) += sample.*part;
      counts.head((sample.*part).n_cols) += 1;
    }
    centres.each_row() /= counts;
  }
  arma::mat points(centres.n_rows, count, arma::fill::none);
  for (const Sample& sample : samples_) {
    const arma::mat& values = sample.*part;
    count -= values.n_cols;
    points(0, count, arma::size(values)) = values - centres.head_cols(values.n_cols);
    if (by_chain) points(0, count, arma::size(values)).each_row() %= weights.head(values.n_cols);
  }
  return points;
}

void History::archive(Archive& archive) {
  std::size_t count = samples_.size();
  archive.number("samples", count);
  for (std::size_t i = 0; i < count; ++i) {
    Sample& sample = archive.loading() ? samples_.emplace_back() : samples_[i];
    archive.number("sweep", sample.sweep);
    archive.matrix("positions", sample.positions);
    archive.matrix("gradients", sample.gradients);
  }
}

}  // namespace gpubayes::traced
