// The type of lengths and positions, and rounding for it.
#pragma once

namespace gpubayes {

// The formula headers declare the same type, since they may include nothing from here.
using Index = long long;

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

// The positions from `begin` up to, but not including, `begin + count`.
struct Range {
  Index begin, count;

  constexpr Index end() const { return begin + count; }
};

}  // namespace gpubayes
