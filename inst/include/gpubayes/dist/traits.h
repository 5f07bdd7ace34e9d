// Traits describe a distribution to the back ends.
//
// A distribution is a class template on Real with `traits`, a constructor that takes its parameters
// in R's order and works out all that depends only on them, and the members density(x, logged),
// cdf(q, tail), quantile(p, tail) and draw(stream). These follow the conventions of R's stats
// package for limits and impossible parameters. from_standard() must also do so for NaN
// parameters; what the others return for a NaN argument is unspecified.
#pragma once

namespace gpubayes {

// Costs are rough nanoseconds for one value on one AVX2 core. They decide where a call runs.
struct Costs {
  float density, cdf, quantile, draw;
};

// The formulas are accurate in float.
constexpr int kSingle = 1;
// Draws are from_standard(s), and standard(stream) makes two s from one block of the stream.
constexpr int kPaired = 2;

// The values are counts: draws are R integers, and a density at a fraction gives a warning.
constexpr int kCounts = 4;

// Draws are R doubles even though they are counts.
constexpr int kDoubleDraws = 8;

struct Traits {
  const char* name;  // as in R's d<name>
  int parameters;
  Costs costs;
  int flags;
};

}  // namespace gpubayes
