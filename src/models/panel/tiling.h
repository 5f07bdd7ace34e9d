// Assigns a panel's units to tiles and bins, which kernels/arguments.h describes.
#pragma once

#include <vector>

#include "base/ranks.h"

namespace gpubayes::panel {

// Bins and samples are made of runs of this many units, so they are the same on every device.
constexpr int kWidestTile = 32;

struct Tiling {
  // `sizes` has the amount of data of each unit. The `information` rises with the curvature of its
  // likelihood, and decides its bin. All ranks have the same bins, of which some may be empty.
  Tiling(const std::vector<double>& sizes, const std::vector<double>& information, int lanes,
         const Ranks& ranks = {});

  int bins() const { return static_cast<int>(bin_tiles.size()) - 1; }
  Index unit_count() const { return static_cast<Index>(units.size()); }
  // Returns how many units each bin has.
  std::vector<double> bin_units() const;

  int lanes, tiles;
  std::vector<int> units;      // [slot], where a slot is tile * lanes + lane
  std::vector<int> bin_tiles;  // [bin + 1]: a bin's first tile

 private:
  // These add the start of each bin after the first, while the units are in order of information.
  void choose_bins(const std::vector<double>& information);
  void share_bins(const std::vector<double>& information, const Ranks& ranks);
};

}  // namespace gpubayes::panel
