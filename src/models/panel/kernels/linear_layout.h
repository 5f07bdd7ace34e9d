// The layout of the linear model's Arguments::data, which is [tile][size()][lane].
#pragma once

#include "gpubayes/linalg/extent.h"

namespace gpubayes::panel {

// First comes the triangle L for which L L' = [X y]'[X y], and then the triangle X'X. The last two
// are the degrees of freedom of the error variance's posterior, and its prior sum of squares.
struct LinearLayout {
  int k;

  GPUBAYES_FN int gram_at() const { return triangle(k + 1); }
  GPUBAYES_FN int degrees_at() const { return gram_at() + triangle(k); }
  GPUBAYES_FN int squares_at() const { return degrees_at() + 1; }
  GPUBAYES_FN int size() const { return squares_at() + 1; }
};

}  // namespace gpubayes::panel
