// Draws are spread smoothly, so two rounds of equally wide buckets leave little to compare.
#include "mcmc/ranks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace gpubayes {
namespace {

// From one array to the other. The end buckets also take what lies outside the range. Gives where
// each bucket ends.
std::vector<Index> distribute(const Ranked* from, Index count, Ranked* to, Index buckets) {
  // The range of a few of the values ignores a heavy tail.
  constexpr Index kSampled = 64;
  double low = from[0].value, high = low;
  for (Index i = 0; i < count; i += std::max<Index>(1, count / kSampled)) {
    low = std::min(low, from[i].value);
    high = std::max(high, from[i].value);
  }
  const auto last = static_cast<double>(buckets - 1);
  const double ratio = last / (high - low), scale = ratio > 0 && std::isfinite(ratio) ? ratio : 1;
  const auto bucket = [&](Index i) {
    return static_cast<Index>(std::min(std::max((from[i].value - low) * scale, 0.0), last));
  };
  std::vector<Index> next(buckets);
  for (Index i = 0; i < count; ++i) ++next[bucket(i)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Index{0});
  for (Index i = 0; i < count; ++i) to[next[bucket(i)]++] = from[i];
  return next;
}

}  // namespace

void sort_ranked(Ranked* entries, Index count, Ranked* spare) {
  constexpr Index kCoarse = 1024;  // values, which stay in the cache for the second round
  Index begin = 0;
  for (const Index end : distribute(entries, count, spare, count / kCoarse + 1)) {
    if (end == begin) continue;
    Ranked* const part = entries + begin;
    Index first = 0;
    for (const Index last : distribute(spare + begin, end - begin, part, (end - begin) / 2 + 1)) {
      if (last - first > 1) std::sort(part + first, part + last);
      first = last;
    }
    begin = end;
  }
}

}  // namespace gpubayes
