// The data of the hierarchical linear model, and how they are loaded into a panel.
#pragma once

#include "models/panel/design.h"
#include "models/panel/panel.h"

namespace gpubayes::panel {

// These are each unit's rows of [X y], reduced to a triangle.
struct Reduced {
  std::vector<double> factors;  // [unit][triangle(k + 1)]: L, for which L L' = [X y]'[X y]
  std::vector<double> spreads;  // [unit]: the sum of squares of y about its mean
};

// `starts` has each unit's first row of the design, which is [X y], and then the number of rows.
Reduced reduce_units(const Design& design, int k, const int* starts, int units, int threads);

// A unit's error variance is `degrees` times its `scales` over a chi-squared of those degrees.
struct Regressions {
  int units;
  const int* starts;
  const double* factors;
  double degrees;
  const double* scales;
  const double* origin;  // The panel gets the response less X times this.

  std::vector<double> sizes() const;
};

// Sets the panel's data.
template <class Scalar>
void load(Panel<Scalar>& panel, const Regressions& regressions, int threads);

}  // namespace gpubayes::panel
