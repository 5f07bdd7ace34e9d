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
  for (Index i = 0; i < count; ++i) {
    const Index place = next[bucket(i)]++;
    __builtin_prefetch(to + std::min(place + 4, count - 1), 1);  // the bucket's next cache line
    to[place] = from[i];
  }
  return next;
}

// For entries that are each a few places from their own.
void insert_each(Ranked* entries, Index count) {
  for (Index i = 1; i < count; ++i) {
    if (!(entries[i] < entries[i - 1])) continue;
    const Ranked entry = entries[i];
    Index place = i;
    for (; place > 0 && entry < entries[place - 1]; --place) entries[place] = entries[place - 1];
    entries[place] = entry;
  }
}

}  // namespace

void sort_ranked(Ranked* entries, Index count, Ranked* spare) {
  constexpr Index kCoarse = 1024;  // values, which stay in the cache for the second round
  constexpr Index kFew = 16;
  Index begin = 0;
  for (const Index end : distribute(entries, count, spare, count / kCoarse + 1)) {
    if (end == begin) continue;
    Ranked* const part = entries + begin;
    Index first = 0;
    for (const Index last : distribute(spare + begin, end - begin, part, 2 * (end - begin))) {
      if (last - first > kFew) std::sort(part + first, part + last);
      first = last;
    }
    insert_each(part, end - begin);
    begin = end;
  }
}

// The distances grow on both sides of the centre, so this is a merge. It has no branch to
// mispredict.
void sort_distances(const Ranked* sorted, Index count, double centre, Ranked* result) {
  Index above = std::lower_bound(sorted, sorted + count, Ranked{centre, 0}) - sorted;
  Index below = above - 1;
  const auto take = [&](Index i) {
    *result++ = {std::abs(sorted[i].value - centre), sorted[i].place};
  };
  while (below >= 0 && above < count) {
    const Index up = sorted[above].value - centre < centre - sorted[below].value;
    take(below + up * (above - below));
    above += up;
    below -= 1 - up;
  }
  while (below >= 0) take(below--);
  while (above < count) take(above++);
}

}  // namespace gpubayes
