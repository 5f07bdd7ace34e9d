// This is a bucket sort. Draws are spread smoothly, so two rounds of equally wide buckets leave
// little to compare.
#include "mcmc/diagnostics/ranks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace gpubayes {
namespace {

// This copies the entries into buckets, and returns where each bucket ends. The first and last also
// take the values outside the range.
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
    const Index position = next[bucket(i)]++;
    __builtin_prefetch(to + std::min(position + 4, count - 1),
                       1);  // It is the bucket's next cache line.
    to[position] = from[i];
  }
  return next;
}

// This is quick, because each entry is within a few positions of its own.
void insertion_sort(Ranked* entries, Index count) {
  for (Index i = 1; i < count; ++i) {
    if (!(entries[i] < entries[i - 1])) continue;
    const Ranked entry = entries[i];
    Index position = i;
    for (; position > 0 && entry < entries[position - 1]; --position)
      entries[position] = entries[position - 1];
    entries[position] = entry;
  }
}

}  // namespace

void sort_ranked(Ranked* entries, Index count, Ranked* spare) {
  constexpr Index kCoarseBucketSize = 1024;  // So many values stay in cache for the second round.
  constexpr Index kMaxInsertionSort =
      16;  // Insertion is quadratic, so larger buckets are sorted first.
  Index begin = 0;
  for (const Index end : distribute(entries, count, spare, count / kCoarseBucketSize + 1)) {
    if (end == begin) continue;
    Ranked* const part = entries + begin;
    Index first = 0;
    for (const Index last : distribute(spare + begin, end - begin, part, 2 * (end - begin))) {
      if (last - first > kMaxInsertionSort) std::sort(part + first, part + last);
      first = last;
    }
    insertion_sort(part, end - begin);
    begin = end;
  }
}

// The distances grow on both sides of the centre, so this is a merge. It has no branch to
// mispredict.
void sort_distances(const Ranked* sorted, Index count, double centre, Ranked* result) {
  Index above = std::lower_bound(sorted, sorted + count, Ranked{centre, 0}) - sorted;
  Index below = above - 1;
  const auto take = [&](Index i) {
    *result++ = {std::abs(sorted[i].value - centre), sorted[i].position};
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
