// This is the part of warm-up that looks for heavy tails, and sets up the jumps along them.
#include <algorithm>

#include "models/traced/adaptation.h"

namespace gpubayes::traced {

void Adaptation::record_points(Index sweep) {
  history_.record(*compiled_, *dynamics_, sweep);
  if (!watching_tails_ || !TailTally::is_needed(inverse_mass_.scales.n_elem)) return;
  if (!tally_.has_begun() && sweep >= warmup_ / 2 && !history_.empty()) {
    constexpr Index kMinSweeps = 20;  // Earlier points say little of where the tails begin.
    if (sweep >= kMinSweeps) tally_.begin(history_.recent(sweep), inverse_mass_);
  } else {
    tally_.add(*compiled_, *dynamics_);
  }
}

std::vector<Tail> Adaptation::search_tails(Index sweep) {
  if (!watching_tails_ || history_.empty()) return {};
  History::Points points = history_.recent(sweep);
  std::vector<Tail> tails =
      find_heavy_tails(std::move(points.positions), std::move(points.gradients), inverse_mass_);
  for (Tail& tail : tally_.search()) tails.push_back(std::move(tail));
  watching_tails_ = tails.empty() && !has_enough_points(sweep);
  return tails;
}

// Returns the tails that trajectories alone would cross too slowly, with the straightest first.
std::vector<Tail> Adaptation::slow_tails(std::vector<Tail> tails) const {
  constexpr double kMaxIndex = 2;  // Below it the variance is infinite.
  // Jumps do little for a funnel, and make the chains wait for each other.
  constexpr double kMaxScatter = 0.3;
  const auto is_quick = [&](const Tail& tail) {
    return !(tail.index < kMaxIndex && tail.start > 0 && std::isfinite(tail.scatter)) ||
           (hazard_ != Hazard::kHeavyTail && tail.scatter > kMaxScatter);
  };
  tails.erase(std::remove_if(tails.begin(), tails.end(), is_quick), tails.end());
  std::stable_sort(tails.begin(), tails.end(),
                   [](const Tail& a, const Tail& b) { return a.scatter < b.scatter; });
  return tails;
}

// This follows the last fit of the mass matrix and ends warm-up, whichever sampler is running.
void Adaptation::adapt_to_tails(Index sweep) {
  std::vector<Tail> tails = search_tails(sweep);
  if (!tails.empty() && !is_local()) {
    hazard_ = Hazard::kHeavyTail;
    change_to_local(sweep);
  }
  tails = slow_tails(std::move(tails));
  if (!tails.empty()) {
    // Such a tail explains a wide range of the log density.
    if (hazard_ == Hazard::kSlowEnergy) hazard_ = Hazard::kHeavyTail;
    jumps_ = TailJumps(tails, inverse_mass_);
    reach_ = TailReach(tails);
    // The jumps will bring farther points, which show the directions better.
    watching_tails_ = sweep + 1 < warmup_;
  }
  if (!watching_tails_) tally_ = {};
}

// After a short warm-up of few chains, the first draws complete the search for heavy tails. It is
// then too late to change the sampler or to add jumps, so R warns.
void Adaptation::watch_tails(Index sweep) {
  reach_.add(*compiled_, *dynamics_);
  if (!watching_tails_) return;
  record_points(sweep);
  const bool is_power_of_two = (sweep & (sweep + 1)) == 0;
  if (is_power_of_two) {
    const std::vector<Tail> tails = search_tails(sweep);
    missed_heavy_tail_ = is_local() ? jumps_.empty() && !slow_tails(tails).empty() : !tails.empty();
  }
  if (watching_tails_) return;
  history_.clear();
  tally_ = {};
}

}  // namespace gpubayes::traced
