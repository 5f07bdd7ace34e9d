#include "models/traced/tail_reach.h"

#include "models/traced/mixing.h"

namespace gpubayes::traced {
namespace {

// A tail falls short if more than this probability is beyond its farthest point.
constexpr double kMaxUnreached = 0.002;

}  // namespace

TailReach::TailReach(const std::vector<Tail>& tails) {
  constexpr arma::uword kMaxTails = 32;
  for (const Tail& tail : tails) {
    if (tails_.n_cols == kMaxTails) break;
    directions_ = arma::join_rows(directions_, arma::vec(tail.direction));
    gauges_ = arma::join_rows(gauges_, arma::vec(tail.gauge));
    tails_ = arma::join_rows(
        tails_, arma::vec{tail.centre, tail.share, tail.start, tail.index, tail.start, 0, 0});
  }
}

void TailReach::add(CompiledGraph& compiled, const Dynamics& dynamics) {
  if (empty() || unreached(tails_.row(kShare)) <= kMaxUnreached) return;
  const int groups = watched_groups(compiled);
  const arma::mat along = times(gauges_.t(), compiled.read(dynamics.current.position, groups));
  count_ += static_cast<double>(along.n_cols);
  arma::mat forces;
  for (arma::uword k = 0; k < tails_.n_cols; ++k) {
    tails_(kBeyond, k) +=
        static_cast<double>(arma::accu(along.row(k) > tails_(kCentre, k) + tails_(kStart, k)));
    const arma::uword chain = along.row(k).index_max();
    const double distance = along(k, chain) - tails_(kCentre, k);
    if (!(distance > tails_(kFarthest, k))) continue;
    if (forces.is_empty()) {
      forces = -times(directions_.t(), compiled.read(dynamics.current.gradient, groups));
    }
    tails_(kFarthest, k) = distance;
    tails_(kForce, k) = forces(k, chain);
  }
}

// A tail of index a has the force (a + 1) / distance. The farthest point may show a lighter tail
// than warm-up did, as where a wide prior ends it.
double TailReach::unreached(const arma::rowvec& shares) const {
  constexpr double kMinIndex = 1;  // It is a Cauchy's, and a lower estimate is more likely noise.
  double most = 0;
  for (arma::uword k = 0; k < tails_.n_cols; ++k) {
    const arma::vec tail = tails_.col(k);
    const double index = std::max({kMinIndex, tail[kIndex], tail[kForce] * tail[kFarthest] - 1});
    most = std::max(most, shares[k] * std::pow(tail[kFarthest] / tail[kStart], -index));
  }
  return most;
}

bool TailReach::falls_short() const {
  constexpr double kMinExpected = 10;  // Independent draws would have had so many points there.
  if (empty() || count_ == 0) return false;
  // One long excursion in warm-up overstates a tail's share, so the draws have their say too.
  const double missed = unreached(arma::min(tails_.row(kShare), tails_.row(kBeyond) / count_));
  return missed > kMaxUnreached && missed * count_ > kMinExpected;
}

void TailReach::archive(Archive& archive, arma::uword size) {
  archive.number("reach_points", count_);
  archive.matrix("reach_directions", directions_);
  archive.matrix("reach_gauges", gauges_);
  archive.matrix("reach_tails", tails_);
  if (directions_.n_rows != size || arma::size(gauges_) != arma::size(directions_) ||
      arma::size(tails_) != arma::size(kFields, directions_.n_cols)) {
    Archive::refuse("reach_tails");
  }
}

}  // namespace gpubayes::traced
