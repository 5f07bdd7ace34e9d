#include "models/panel/tiling.h"

#include <algorithm>
#include <numeric>

namespace gpubayes::panel {
namespace {

// More bins fit unbalanced data better, but each costs the host some algebra in every sweep. So
// there are few, and each must hold a share of the data.
constexpr int kMaxBins = 4;
constexpr double kMinBinShare = 1.0 / 32;
// A bin ends at a unit that has less than this share of the bin's mean amount of data.
constexpr double kBinEndRatio = 0.65;

}  // namespace

Tiling::Tiling(const std::vector<double>& sizes, const std::vector<double>& information, int lanes_,
               const Ranks& ranks)
    : lanes(lanes_),
      tiles(static_cast<int>(divide_up(static_cast<Index>(sizes.size()), lanes))),
      units(sizes.size()),
      bin_tiles{0} {
  const auto sort_by = [&](const std::vector<double>& values, Index first, Index end) {
    std::stable_sort(units.begin() + std::min(first, unit_count()),
                     units.begin() + std::min(end, unit_count()),
                     [&](int a, int b) { return values[a] > values[b]; });
  };
  std::iota(units.begin(), units.end(), 0);
  sort_by(information, 0, unit_count());

  if (ranks.is_shared()) {
    share_bins(information, ranks);
  } else {
    choose_bins(information);
  }
  bin_tiles.push_back(tiles);

  // A tile is as large as its largest lane, so units of a size go together. The largest tiles come
  // first, which also lets the small ones fill the gaps at the end of a launch.
  for (int bin = 0; bin < bins(); ++bin) {
    sort_by(sizes, Index{bin_tiles[bin]} * lanes, Index{bin_tiles[bin + 1]} * lanes);
  }
}

void Tiling::choose_bins(const std::vector<double>& information) {
  const double total = std::accumulate(information.begin(), information.end(), 0.0);
  double in_bin = 0, remaining = total;
  for (Index slot = 0, first = 0; slot < unit_count(); ++slot) {
    const double size = information[units[slot]];
    if (slot % kWidestTile == 0 && bin_tiles.size() < kMaxBins &&
        std::min(in_bin, remaining) > total * kMinBinShare &&
        size < in_bin / static_cast<double>(slot - first) * kBinEndRatio) {
      bin_tiles.push_back(static_cast<int>(slot / lanes));
      first = slot;
      in_bin = 0;
    }
    in_bin += size;
    remaining -= size;
  }
}

void Tiling::share_bins(const std::vector<double>& information, const Ranks& ranks) {
  const std::vector<double> all = ranks.concatenate(information);
  const Tiling whole(all, all, kWidestTile);
  Index slot = 0;
  for (int bin = 1; bin < whole.bins(); ++bin) {
    const double top = all[whole.units[Index{whole.bin_tiles[bin]} * kWidestTile]];
    while (slot < unit_count() && information[units[slot]] > top) slot += kWidestTile;
    bin_tiles.push_back(std::min(static_cast<int>(slot / lanes), tiles));
  }
}

std::vector<double> Tiling::bin_units() const {
  std::vector<double> counts(bins());
  for (int bin = 0; bin < bins(); ++bin) {
    const Index end = std::min(Index{bin_tiles[bin + 1]} * lanes, unit_count());
    counts[bin] = static_cast<double>(std::max<Index>(end - Index{bin_tiles[bin]} * lanes, 0));
  }
  return counts;
}

}  // namespace gpubayes::panel
