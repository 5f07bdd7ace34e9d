// This kernel computes each row's normalised log likelihood under each draw. It runs only on the
// CPU, because copying R's matrices to a GPU and back would take longer than the formulas do.
#pragma once

#include "device/kernel.h"

namespace gpubayes::regression {

// Each row of the data is one piece.
struct LogLikKernel {
  static constexpr LaunchShape kShape{1};

  int family;
  Index draws, rows;
  const double *y, *trials;  // These have a value for each row. Null trials are all ones.
  const double* aux;         // This has a value for each draw, if the family needs one.
  const double* eta;         // This and the result are matrices of draws by rows.
  double* result;

  Index pieces() const { return rows; }
  double seconds() const { return 5e-9 * static_cast<double>(draws * rows); }
};

}  // namespace gpubayes::regression
